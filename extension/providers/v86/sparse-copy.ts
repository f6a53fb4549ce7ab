import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { promisify } from 'node:util';
import { isHole } from '../../sandbox/holes';
import { createDisk } from './disk';
import { readAt, withFile, writeAt } from './file-io';

/** Node cannot find a file's holes. These can, and they share blocks where the file system allows it. */
const CP_FLAGS: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: ['--reflink=auto', '--sparse=auto'],
  darwin: ['-c'],
};
const PART_BYTES = 256 * 1024;

/** The copy is synced, and its holes take no space. Both paths are absolute. */
export async function copySparsely(source: string, target: string, signal: AbortSignal): Promise<void> {
  const flags = CP_FLAGS[process.platform];
  const copying = flags && promisify(execFile)('cp', [...flags, source, target], { signal });
  // Whatever made cp fail, other than its flags, comes up again with a proper error code.
  if (!(await copying?.catch(() => undefined))) {
    signal.throwIfAborted();
    await rm(target, { force: true });
    await copyByReading(source, target, signal);
  }
  await withFile(target, 'r+', (file) => file.sync());
}

/** Slower, since it reads the holes too. */
function copyByReading(source: string, target: string, signal: AbortSignal): Promise<void> {
  return withFile(source, 'r', async (from) => {
    const { size } = await from.stat();
    await createDisk(target, size);
    await withFile(target, 'r+', async (to) => {
      for (let offset = 0; offset < size; offset += PART_BYTES) {
        signal.throwIfAborted();
        const part = await readAt(from, offset, PART_BYTES);
        if (!isHole(part)) await writeAt(to, offset, part.subarray(0, size - offset));
      }
    });
  });
}
