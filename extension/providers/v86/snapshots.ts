// Machines that have booted, and have not looked at a sandbox's disk yet. Sandboxes of one model share them.
import path from 'node:path';
import pLimit from 'p-limit';
import { SandpiperError } from '../../sandbox/errors';
import type { Operation } from '../../sandbox/provider';
import { cancellationOf, untilCancelled, within } from '../../sandbox/waiting';
import type { Image } from './images';
import { RemoteMachine, type MachineSetup } from './remote-machine';
import { discardMemory, inspectMemory, saveMemory, type Extent, type Model } from './saved-memory';
import type { Workers } from './workers';

const BOOT_MS = 300_000;
const LATE = "Linux did not finish booting. The sandbox's log shows how far it came.";

/** While it boots, Linux only looks for a partition table. */
export const BLANK_DISK: MachineSetup['disk'] = {
  read: async (_offset, length) => new Uint8Array(length),
  write: async () => {},
  flush: async () => {},
  release: async () => {},
};

export interface SnapshotRequest {
  image: Image;
  model: Model;
  operation: Operation;
}

export class Snapshots {
  /** Of two first boots, the second waits and finds the first one's snapshot. */
  readonly #oneAtATime = pLimit(1);

  constructor(private readonly workers: Workers) {}

  obtain(request: SnapshotRequest): Promise<Extent> {
    const { signal } = request.operation;
    const file = fileOf(request);
    let begun = false;
    const result = this.#oneAtATime(async () => {
      begun = true;
      if (signal.aborted) throw cancellationOf(signal);
      const found =
        (await find(file, request)) ?? (await this.#make(file, request).then(() => find(file, request)));
      if (found) return found;
      throw new SandpiperError(
        'damaged',
        `${file} does not read back as it was written. Check this computer's disk.`,
      );
    });
    // A cancel need not wait for another's boot, but it does wait for our own machine to be gone.
    return untilCancelled(result, signal).catch((error: unknown) => {
      if (begun) return result;
      throw error;
    });
  }

  async #make(file: string, { image, model, operation }: SnapshotRequest): Promise<void> {
    operation.progress('Booting Linux for the first time');
    operation.log(`Booting Linux from image ${image.id}. Later boots start from a snapshot of this one.`);
    // Always in the background: that is faster, and nothing but the image has run yet.
    const host = this.workers.start();
    const machine = new RemoteMachine({ host, image, model, disk: BLANK_DISK, log: operation.log });
    try {
      const booted = machine.load('').then(() => machine.boot());
      await untilCancelled(within(BOOT_MS, booted, LATE), operation.signal);
      await saveMemory(file, model, (append) => machine.save(append));
    } finally {
      await machine.end(new SandpiperError('cancelled', 'The first boot is over.'));
    }
  }
}

function fileOf({ image, model }: SnapshotRequest): string {
  return path.join(image.folder, `snapshot-${model.memoryMB}${model.networkCard ? '-network' : ''}.bin`);
}

/** A damaged one is removed. */
async function find(file: string, { model, operation }: SnapshotRequest): Promise<Extent | undefined> {
  const found = await inspectMemory(file, model);
  if (found.state === 'usable') return found;
  if (found.state === 'damaged') {
    operation.log('The boot snapshot is damaged, and is being made again.');
    await discardMemory(file);
  }
  return undefined;
}
