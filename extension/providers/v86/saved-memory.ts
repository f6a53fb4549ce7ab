// A machine's memory in a file: a header of JSON, padded with spaces, and then v86's own state.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import v86 from 'v86/package.json';
import * as z from 'zod';
import { hasCode, SandpiperError } from '../../sandbox/errors';
import { renameWhenReleased } from '../../sandbox/rename';
import { readAt, storageError, syncFolder, withFile, writeAt } from './file-io';

/** Raise it when the machine's devices change, too: memory fits only the machine that it was saved from. */
const FORMAT = 1;
const HEADER_BYTES = 512;

const Header = z.object({ format: z.int(), machine: z.string(), sha256: z.string() });

/** What a machine is made of. */
export interface Model {
  imageId: string;
  memoryMB: number;
  networkCard: boolean;
}

/** A stretch of a file. */
export interface Extent {
  file: string;
  start: number;
  bytes: number;
}

export type SavedMemory =
  | ({ state: 'usable' } & Extent)
  | { state: 'absent' }
  | { state: 'damaged' }
  /** Whole, but from another version of Sandpiper or of v86. */
  | { state: 'foreign' };

export type Append = (part: Uint8Array) => Promise<void>;

function describe({ imageId, memoryMB, networkCard }: Model): string {
  return `v86 ${v86.version}, image ${imageId}, ${memoryMB} MB${networkCard ? ', network card' : ''}`;
}

export async function inspectMemory(file: string, model: Model): Promise<SavedMemory> {
  try {
    const text = await withFile(file, 'r', (handle) => readAt(handle, 0, HEADER_BYTES));
    const header = Header.parse(JSON.parse(text.toString()));
    if (header.format !== FORMAT || header.machine !== describe(model)) return { state: 'foreign' };
    const { sha256, bytes } = await digest(file, HEADER_BYTES);
    return sha256 === header.sha256
      ? { state: 'usable', file, start: HEADER_BYTES, bytes }
      : { state: 'damaged' };
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return { state: 'absent' };
    if (error instanceof SyntaxError || error instanceof z.ZodError) return { state: 'damaged' };
    throw storageError(error, file);
  }
}

export async function digest(file: string, start = 0): Promise<{ sha256: string; bytes: number }> {
  const hash = createHash('sha256');
  const stream = createReadStream(file, { start, highWaterMark: 1 << 20 });
  for await (const part of stream) hash.update(part as Buffer);
  return { sha256: hash.digest('hex'), bytes: stream.bytesRead };
}

/** The file appears whole or not at all. */
export async function saveMemory(
  file: string,
  model: Model,
  fill: (append: Append) => Promise<void>,
): Promise<void> {
  const partial = `${file}.partial`;
  // The state is the memory and a little more.
  const limit = (model.memoryMB + 64) * 2 ** 20;
  try {
    await withFile(partial, 'w', async (handle) => {
      const hash = createHash('sha256');
      let end = HEADER_BYTES;
      await fill(async (part) => {
        hash.update(part);
        end += part.length;
        if (end > limit) throw new SandpiperError('damaged', 'The machine sent more memory than it has.');
        await writeAt(handle, end - part.length, part);
      });
      const header = { format: FORMAT, machine: describe(model), sha256: hash.digest('hex') };
      await writeAt(handle, 0, Buffer.from(JSON.stringify(header).padEnd(HEADER_BYTES)));
      await handle.sync();
    });
    await renameWhenReleased(partial, file);
    await syncFolder(path.dirname(file));
  } catch (error) {
    await rm(partial, { force: true });
    throw storageError(error, file);
  }
}

/** Once this returns, not even a power cut brings it back. */
export async function discardMemory(file: string): Promise<void> {
  await rm(file, { force: true });
  await syncFolder(path.dirname(file));
}
