import { rm } from 'node:fs/promises';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import type { Creation, Operation, ProviderContext, SandboxRef } from '../../sandbox/provider';
import { cancellationOf, untilCancelled, within } from '../../sandbox/waiting';
import { createDisk, Disks } from './disk';
import { storageError } from './file-io';
import { openPage, type Host } from './hosts';
import { Images } from './images';
import { NewDisk } from './new-disk';
import { SandboxFolder, type MachineRecord } from './sandbox-folder';
import { readOptions } from './options';
import { RemoteMachine } from './remote-machine';
import { RunningMachine } from './running-machine';
import { discardMemory, inspectMemory } from './saved-memory';
import { Snapshots } from './snapshots';
import { Workers } from './workers';

const GREETING_MS = 300_000;

const UNUSABLE_MEMORY = {
  damaged: 'is damaged',
  foreign: 'was saved by another version of Sandpiper',
};

/** Takes a sandbox from its files to a running machine. */
export class Launcher {
  readonly images: Images;
  readonly #workers: Workers;
  readonly #snapshots: Snapshots;
  readonly #disks = new Disks();

  constructor(private readonly context: ProviderContext) {
    this.images = new Images(path.join(context.folder, 'images'));
    this.#workers = new Workers(context.bundles);
    this.#snapshots = new Snapshots(this.#workers);
  }

  /** Where the image for new sandboxes is, given the `image` option. */
  imageSource(option: string): string {
    return option || path.join(this.context.installation(), 'guest');
  }

  /** After a failure or a cancel, no machine is left, and a paused sandbox is still paused if it never ran. */
  async launch(ref: SandboxRef, record: MachineRecord, operation: Creation): Promise<RunningMachine> {
    const { signal, progress } = operation;
    const folder = new SandboxFolder(ref.folder);
    const { memoryMB, diskBytes } = record;

    progress('Checking the Linux image');
    const options = readOptions(ref.options);
    const image = await this.images.obtain(record.imageId, this.imageSource(options.image));
    await folder.settle();
    const saved = await inspectMemory(folder.memory, record);
    const resuming = saved.state === 'usable';
    const memory = resuming ? saved : await this.#snapshots.obtain({ image, model: record, operation });
    if (signal.aborted) throw cancellationOf(signal);
    if (!record.formatted) await this.#blankDisk(folder.disk, diskBytes);

    progress(resuming ? 'Resuming the machine' : 'Starting the machine');
    const disk = await this.#disks.lease(folder.disk, diskBytes);
    const host = await this.#openHost(ref, operation).catch(async (error: unknown) => {
      await disk.release();
      throw error;
    });
    const machine = new RemoteMachine({ host, image, model: record, memory, disk, log: operation.log });
    const log = (line: string) => {
      operation.log(line);
      machine.note(line);
    };
    try {
      const loading = machine.load(ref.name);
      loading.catch(() => {});
      // A machine that ends takes its disk away, and its own reason is the better one.
      if (!record.formatted)
        await fillAndFlush(new NewDisk(disk, diskBytes), operation).finally(() =>
          machine.ended.throwIfAborted(),
        );
      await untilCancelled(loading, signal);
      if (saved.state === 'damaged' || saved.state === 'foreign') {
        log(
          `The paused machine's memory ${UNUSABLE_MEMORY[saved.state]}. Its programs are lost, but not its files.`,
        );
      }
      // From its first instruction the guest may write, and the saved memory would no longer fit the disk.
      if (saved.state !== 'absent') await discardMemory(folder.memory);
      await machine.run();
      log(
        resuming
          ? 'Continued from where it was paused.'
          : `Started Linux from the snapshot of image ${image.id}.`,
      );

      const relayed = record.networkCard && options.relayUrl !== '';
      if (relayed) machine.plugIn(options.relayUrl, log);
      const running = new RunningMachine(machine, ref.name, record, operation.log);
      const greeted = within(GREETING_MS, running.greet(), 'Linux does not answer. Start the sandbox again.');
      // By now a cancel would cost a resumed machine its programs, and the greeting takes a moment.
      await (resuming ? greeted : untilCancelled(greeted, signal));
      if (!record.formatted) await folder.write({ ...record, formatted: true });
      if (relayed) await (resuming ? running.joinNetwork() : untilCancelled(running.joinNetwork(), signal));
      machine.ended.throwIfAborted();
      log(`Ready, with ${memoryMB} MB of memory and a disk of ${diskBytes / 2 ** 30} GB.`);
      return running;
    } catch (error) {
      await machine.end(new SandpiperError('cancelled', 'The machine did not start.', { cause: error }));
      throw error;
    }
  }

  async #blankDisk(file: string, bytes: number): Promise<void> {
    try {
      await rm(file, { force: true });
      const warning = await createDisk(file, bytes);
      if (warning) this.context.warn(warning);
    } catch (error) {
      throw storageError(error, file);
    }
  }

  async #openHost(ref: SandboxRef, { signal, log }: Operation): Promise<Host> {
    if (readOptions(ref.options).host === 'webview') {
      const opening = openPage(this.context, ref);
      const page = await untilCancelled(opening, signal).catch((error: unknown) => {
        opening.then((late) => late?.channel.destroy()).catch(() => {});
        throw error;
      });
      if (page) return page;
      log('No editor window is connected, so the machine runs in the background.');
    }
    return this.#workers.start();
  }
}

async function fillAndFlush(disk: NewDisk, { prefill }: Creation): Promise<void> {
  await prefill?.(disk);
  await disk.flush();
}
