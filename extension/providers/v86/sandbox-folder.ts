import { access, mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { hasCode } from '../../sandbox/errors';
import { renameWhenReleased } from '../../sandbox/rename';
import { readStored, writeStored } from '../../sandbox/stored';
import { storageError, syncFolder } from './file-io';
import { ImageId } from './images';
import { discardMemory } from './saved-memory';

const MachineRecord = z.object({
  identity: z.string(),
  imageId: ImageId,
  memoryMB: z.int().positive(),
  networkCard: z.boolean(),
  diskBytes: z.int().positive(),
  /** Until this is set, no program has run on the disk, and it may be made anew. */
  formatted: z.boolean(),
});
export type MachineRecord = z.infer<typeof MachineRecord>;

export const RECORD = { version: 1, schema: MachineRecord };

export interface MachineFiles {
  disk: string;
  memory: string;
}

export function filesIn(folder: string): MachineFiles {
  return { disk: path.join(folder, 'disk.img'), memory: path.join(folder, 'memory.bin') };
}

/** What is stored about one sandbox. It exists for as long as its record does: that comes first and goes last. */
export class SandboxFolder {
  readonly disk: string;
  /** There only while the sandbox is paused. */
  readonly memory: string;
  readonly checkpoints: string;
  /** A copy of a checkpoint that is to replace the disk and the memory. */
  readonly incoming: string;
  readonly #record: string;

  constructor(private readonly folder: string) {
    ({ disk: this.disk, memory: this.memory } = filesIn(folder));
    this.checkpoints = path.join(folder, 'checkpoints');
    this.incoming = path.join(folder, 'incoming');
    this.#record = path.join(folder, 'machine.json');
  }

  read(): Promise<MachineRecord | undefined> {
    return readStored(this.#record, RECORD);
  }

  async write(record: MachineRecord): Promise<void> {
    try {
      await mkdir(this.folder, { recursive: true, mode: 0o700 });
      await writeStored(this.#record, RECORD, record);
    } catch (error) {
      throw storageError(error, this.#record);
    }
  }

  hasDisk(): Promise<boolean> {
    return exists(this.disk);
  }

  async hasMemory(): Promise<boolean> {
    return (await exists(filesIn(this.incoming).memory)) || exists(this.memory);
  }

  /** Finishes a rollback, also one that a kill cut short at any step. No machine may hold the disk. */
  async settle(): Promise<void> {
    if (!(await exists(this.incoming))) return;
    const incoming = filesIn(this.incoming);
    try {
      if (await exists(incoming.disk)) {
        await discardMemory(this.memory);
        await renameWhenReleased(incoming.disk, this.disk);
        await syncFolder(this.folder);
      }
      if (await exists(incoming.memory)) await renameWhenReleased(incoming.memory, this.memory);
      await rm(this.incoming, { recursive: true });
      await syncFolder(this.folder);
    } catch (error) {
      throw storageError(error, this.folder);
    }
  }

  async remove(): Promise<void> {
    for (const file of [
      this.incoming,
      this.checkpoints,
      this.memory,
      `${this.memory}.partial`,
      this.disk,
      this.#record,
    ]) {
      await rm(file, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}

async function exists(file: string): Promise<boolean> {
  try {
    await access(file);
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return false;
    throw storageError(error, file);
  }
}
