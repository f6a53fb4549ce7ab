import { access, mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { hasCode } from '../../sandbox/errors';
import { readStored, writeStored } from '../../sandbox/stored';
import { storageError } from './file-io';
import { ImageId } from './images';

const MachineRecord = z.object({
  identity: z.string(),
  imageId: ImageId,
  memoryMB: z.int().positive(),
  diskBytes: z.int().positive(),
  /** Until this is set, the disk holds nothing of the user's and may be made anew. */
  formatted: z.boolean(),
});
export type MachineRecord = z.infer<typeof MachineRecord>;

const RECORD = { version: 1, schema: MachineRecord };

/** What is stored about one sandbox. It exists for as long as its record does: that comes first and goes last. */
export class SandboxFolder {
  readonly disk: string;
  /** There only while the sandbox is paused. */
  readonly memory: string;
  readonly #record: string;

  constructor(private readonly folder: string) {
    this.disk = path.join(folder, 'disk.img');
    this.memory = path.join(folder, 'memory.bin');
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

  hasMemory(): Promise<boolean> {
    return exists(this.memory);
  }

  async remove(): Promise<void> {
    for (const file of [this.memory, `${this.memory}.partial`, this.disk, this.#record]) {
      await rm(file, { force: true, maxRetries: 5 });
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
