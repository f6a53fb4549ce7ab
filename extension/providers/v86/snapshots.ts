// Machines that have booted, and in which nothing but the image has run. Sandboxes of one model share them.
import path from 'node:path';
import pLimit from 'p-limit';
import { connectAgent } from '../../agent/connect';
import { SandpiperError } from '../../sandbox/errors';
import type { Operation } from '../../sandbox/provider';
import { cancellationOf, untilCancelled, within } from '../../sandbox/waiting';
import { formatRequest } from './format-request';
import type { Image } from './images';
import { NewDisk } from './new-disk';
import { RemoteMachine } from './remote-machine';
import { discardMemory, inspectMemory, saveMemory, type Extent, type Model } from './saved-memory';
import type { Workers } from './workers';

const BOOT_MS = 300_000;
const LATE = "Linux did not finish booting. The sandbox's log shows how far it came.";

export interface SnapshotRequest {
  image: Image;
  model: Model & { diskBytes: number };
  operation: Operation;
}

export class Snapshots {
  /** Of two first boots, the second waits and finds the first one's snapshot. */
  readonly #oneAtATime = pLimit(1);

  constructor(private readonly workers: Workers) {}

  /** For a sandbox that has a disk: the machine has not looked at one yet. */
  booted(request: SnapshotRequest): Promise<Extent> {
    return this.#obtain(fileOf(request), request, () => this.#withBooted(request, async () => {}));
  }

  /** For a new sandbox: the machine has formatted a disk and mounted it, and fits that disk alone. */
  async formatted(request: SnapshotRequest): Promise<{ memory: Extent; disk: NewDisk }> {
    const { model, operation } = request;
    const file = fileOf(request, `-${model.diskBytes / 2 ** 30}g`);
    const make = () =>
      this.#withBooted(request, async (machine, disk) => {
        await untilCancelled(within(BOOT_MS, format(machine, model.diskBytes), LATE), operation.signal);
        await machine.freeze();
        await saveMemory(file, model, async (append) => {
          await append(disk.toBytes());
          await machine.save(append);
        });
      });
    const { disk, rest } = await NewDisk.read(await this.#obtain(file, request, make));
    return { memory: rest, disk };
  }

  #obtain(file: string, request: SnapshotRequest, make: () => Promise<void>): Promise<Extent> {
    const { signal } = request.operation;
    let begun = false;
    const result = this.#oneAtATime(async () => {
      begun = true;
      if (signal.aborted) throw cancellationOf(signal);
      const found = (await find(file, request)) ?? (await make().then(() => find(file, request)));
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

  /** Lends a frozen machine that has booted, and saves that snapshot first if there is none. */
  async #withBooted(
    request: SnapshotRequest,
    work: (machine: RemoteMachine, disk: NewDisk) => Promise<void>,
  ): Promise<void> {
    const { image, model, operation } = request;
    const memory = await find(fileOf(request), request);
    if (!memory) {
      operation.progress('Booting Linux for the first time');
      operation.log(`Booting Linux from image ${image.id}. Later boots start from a snapshot of this one.`);
    }
    const disk = new NewDisk();
    // Always in the background: that is faster, and nothing but the image has run yet.
    const host = this.workers.start();
    const machine = new RemoteMachine({ host, image, model, memory, disk, log: operation.log });
    try {
      const booted = machine.load('').then(() => (memory ? undefined : machine.boot()));
      await untilCancelled(within(BOOT_MS, booted, LATE), operation.signal);
      if (!memory) await saveMemory(fileOf(request), model, (append) => machine.save(append));
      await work(machine, disk);
    } finally {
      await machine.end(new SandpiperError('cancelled', 'The first boot is over.'));
    }
  }
}

function fileOf({ image, model }: SnapshotRequest, suffix = ''): string {
  return path.join(
    image.folder,
    `snapshot-${model.memoryMB}${model.networkCard ? '-network' : ''}${suffix}.bin`,
  );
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

async function format(machine: RemoteMachine, diskBytes: number): Promise<void> {
  await machine.run();
  const agent = await connectAgent(machine.openLink(), {
    hostname: '',
    machineRequest: formatRequest(diskBytes),
  });
  await agent.files.flush();
  await agent.close();
}
