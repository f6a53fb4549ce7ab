// A checkpoint is a folder with a disk and the memory that goes with it, named as a paused sandbox's are.
import { randomUUID } from 'node:crypto';
import { mkdir, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import { renameWhenReleased } from '../../sandbox/rename';
import { cancellationOf } from '../../sandbox/waiting';
import { storageError, syncFolder } from './file-io';
import { SandboxFolder, type MachineFiles, type MachineRecord, filesIn } from './sandbox-folder';
import { inspectMemory } from './saved-memory';
import { copySparsely } from './sparse-copy';

export async function copyMachine(from: MachineFiles, to: MachineFiles, signal: AbortSignal): Promise<void> {
  await copySparsely(from.memory, to.memory, signal);
  await copySparsely(from.disk, to.disk, signal);
}

export class CheckpointStore {
  readonly #sandbox: SandboxFolder;

  constructor(folder: string) {
    this.#sandbox = new SandboxFolder(folder);
  }

  /** Returns its id. */
  async add(signal: AbortSignal, fill: (files: MachineFiles) => Promise<void>): Promise<string> {
    const id = randomUUID();
    await this.#build(this.#folderOf(id), signal, fill);
    return id;
  }

  /** Throws unless it is whole. Memory from another version passes, since the files are still of use. */
  async open(id: string, record: MachineRecord): Promise<MachineFiles> {
    const files = filesIn(this.#folderOf(id));
    const { state } = await inspectMemory(files.memory, record);
    const disk = await stat(files.disk).catch(() => undefined);
    if (state === 'absent' && !disk)
      throw new SandpiperError('not-found', 'That checkpoint no longer exists.');
    if (state === 'absent' || state === 'damaged' || disk?.size !== record.diskBytes) {
      const message = `The checkpoint in ${this.#folderOf(id)} is damaged. Nothing was changed: use another one.`;
      throw new SandpiperError('damaged', message);
    }
    return files;
  }

  /** Once this returns, the sandbox is bound to become that machine: see `SandboxFolder.settle`. */
  stage(files: MachineFiles, signal: AbortSignal): Promise<void> {
    return this.#build(this.#sandbox.incoming, signal, (copy) => copyMachine(files, copy, signal));
  }

  async remove(id: string): Promise<void> {
    await rm(this.#folderOf(id), { recursive: true, force: true, maxRetries: 5 });
  }

  #folderOf(id: string): string {
    if (!z.uuid().safeParse(id).success) throw new SandpiperError('usage', "That is no checkpoint's id.");
    return path.join(this.#sandbox.checkpoints, id);
  }

  /** The folder appears whole or not at all. What a kill leaves is cleared by the next call. */
  async #build(
    folder: string,
    signal: AbortSignal,
    fill: (files: MachineFiles) => Promise<void>,
  ): Promise<void> {
    const partial = path.join(this.#sandbox.checkpoints, 'partial');
    const clear = () => rm(partial, { recursive: true, force: true, maxRetries: 5 });
    try {
      await clear();
      await mkdir(partial, { recursive: true });
      await fill(filesIn(partial));
      await syncFolder(partial);
      await syncFolder(path.dirname(this.#sandbox.checkpoints));
      signal.throwIfAborted();
      await renameWhenReleased(partial, folder);
      await syncFolder(path.dirname(folder));
    } catch (error) {
      await clear();
      await rm(folder, { recursive: true, force: true });
      throw signal.aborted ? cancellationOf(signal) : storageError(error, folder);
    }
  }
}
