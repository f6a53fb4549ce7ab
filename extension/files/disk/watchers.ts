// Makes a rename look like an editor's save to the programs that watch a sandbox's files on Linux.
import * as fs from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stampOf } from './entries';
import { ProcessFiles } from './proc';
import { OPEN_PLAINLY } from './read';
import type { Walk } from './walk';

/** A watcher that reads the file at once has let go of it again after these waits. */
const READER_WAITS_MS = [0, 5, 25];

/**
 * A watch on a file, as `node --watch` sets, is on its inode, and would end with the first rename. So the old
 * inode, kept as `spare`, gets the new content out of sight, and then its name back. The path holds a whole
 * version throughout. An inode that somebody still reads is left as it is.
 */
export async function reuseInode(
  walk: Walk,
  spare: string,
  location: string,
  placed: fs.Stats,
): Promise<fs.Stats> {
  const name = basename(location);
  for (const waitMs of READER_WAITS_MS) {
    if (waitMs > 0) await sleep(waitMs);
    const old = fs.lstatSync(spare);
    const processes = await ProcessFiles.read(walk);
    if (processes.opening(name, placed).some(({ writes }) => writes)) break;
    if (processes.opening(name, old).length + (await processes.mapping(name, old)).length > 0) continue;
    fs.chmodSync(spare, 0o600);
    await copyFile(location, spare);
    fs.chmodSync(spare, placed.mode & 0o777);
    const filled = fs.lstatSync(spare);
    if (stampOf(fs.lstatSync(location)) !== stampOf(placed)) break;
    fs.renameSync(spare, location);
    return filled;
  }
  return placed;
}

/** Many watchers listen only for `modify` or `close_write`, and a rename raises neither. */
export function raiseWriteEvents(location: string, placed: fs.Stats): void {
  const descriptor = fs.openSync(location, fs.constants.O_WRONLY | OPEN_PLAINLY);
  try {
    const { ino, size, mtimeMs } = fs.fstatSync(descriptor);
    if (ino === placed.ino && size === placed.size && mtimeMs === placed.mtimeMs)
      fs.ftruncateSync(descriptor, size);
  } finally {
    fs.closeSync(descriptor);
  }
}
