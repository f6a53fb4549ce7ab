import { lstatSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** System calls are synchronous, which is several times faster, in slices of this many. */
const SLICE = 500;

/**
 * By blocks, since a machine's disk is mostly holes. No link is followed, a file with several names counts once, and
 * what cannot be read counts as nothing.
 */
export async function diskUse(location: string): Promise<number> {
  const linked = new Set<number>();
  const left = [location];
  let bytes = 0;
  for (let seen = 1, next; (next = left.pop()) !== undefined; seen++) {
    if (seen % SLICE === 0) await nextTurn();
    const stats = statsOf(next);
    if (stats?.isDirectory()) {
      for (const name of await readdir(next).catch(() => [])) left.push(path.join(next, name));
    } else if (stats && !linked.has(stats.ino)) {
      if (stats.nlink > 1) linked.add(stats.ino);
      bytes += stats.blocks * 512;
    }
  }
  return bytes;
}

function statsOf(location: string) {
  try {
    return lstatSync(location);
  } catch {
    return undefined;
  }
}
