// A machine that has booted and not yet looked at its disk. Every sandbox of one model starts from it.
import path from 'node:path';
import pLimit from 'p-limit';
import { SandpiperError } from '../../sandbox/errors';
import type { Operation } from '../../sandbox/provider';
import type { Image } from './images';
import { RemoteMachine } from './remote-machine';
import { inspectMemory, saveMemory, type Extent, type Model } from './saved-memory';
import { reasonOf, unlessAborted, within } from './waiting';
import type { Workers } from './workers';

const BOOT_SECONDS = 300;

export class Snapshots {
  /** Of two first boots, the second waits and finds the first one's snapshot. */
  readonly #oneAtATime = pLimit(1);

  constructor(private readonly workers: Workers) {}

  async obtain(image: Image, model: Model, operation: Operation): Promise<Extent> {
    let begun = false;
    const result = this.#oneAtATime(() => {
      begun = true;
      return this.#findOrMake(image, model, operation);
    });
    // A cancel need not wait for another's boot, but it does wait for our own machine to be gone.
    return unlessAborted(result, operation.signal).catch((error: unknown) => {
      if (begun) return result;
      throw error;
    });
  }

  async #findOrMake(image: Image, model: Model, operation: Operation): Promise<Extent> {
    if (operation.signal.aborted) throw reasonOf(operation.signal);
    const file = path.join(
      image.folder,
      `snapshot-${model.memoryMB}${model.networkCard ? '-network' : ''}.bin`,
    );
    const found = await inspectMemory(file, model);
    if (found.state === 'usable') return found;
    if (found.state === 'damaged') operation.log('The boot snapshot is damaged, and is being made again.');
    operation.progress('Booting Linux for the first time');
    operation.log(`Booting Linux from image ${image.id}. Later boots start from a snapshot of this one.`);

    // Always in the background: that is faster, and nothing but the image has run yet.
    const machine = new RemoteMachine({
      host: this.workers.start(),
      image,
      model,
      log: operation.log,
    });
    try {
      const booted = machine.load('').then(() => machine.boot());
      const late = "Linux did not finish booting. The sandbox's log shows how far it came.";
      await unlessAborted(within(BOOT_SECONDS, booted, late), operation.signal);
      await saveMemory(file, model, (append) => machine.save(append));
    } finally {
      await machine.end(new SandpiperError('cancelled', 'The first boot is over.'));
    }
    const made = await inspectMemory(file, model);
    if (made.state === 'usable') return made;
    throw new SandpiperError(
      'damaged',
      `${file} does not read back as it was written. Check this computer's disk.`,
    );
  }
}
