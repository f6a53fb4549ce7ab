import { isUtf8 } from 'node:buffer';
import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import type { Entry, FileEntry } from '../../sandbox/files';
import { ON_WINDOWS } from './walk';

/** File times advance in ticks: of up to 10 ms on Linux, and 16 ms on Windows. */
export const TICK_MS = 20;
/** FAT and HFS+ keep only whole seconds. */
const COARSE_TICK_MS = 2000 + TICK_MS;

export function stampOf(stats: Stats): string {
  return `${stats.ino}:${stats.size}:${stats.mode}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

export function hasCoarseTimes(stats: Stats): boolean {
  return stats.ctimeMs % 1000 === 0;
}

/** `now` must have been read before `stats`. */
function isRacy(stats: Stats, now: number): boolean {
  const tick = hasCoarseTimes(stats) ? COARSE_TICK_MS : TICK_MS;
  return now - stats.ctimeMs < tick || Math.abs(now - stats.mtimeMs) < tick;
}

export function fileEntry(stats: Stats, now: number): FileEntry {
  return {
    kind: 'file',
    stamp: stampOf(stats),
    racy: isRacy(stats, now),
    size: stats.size,
    mtimeMs: stats.mtimeMs,
    executable: ON_WINDOWS ? undefined : (stats.mode & 0o100) !== 0,
  };
}

export function entryAt(location: string): Entry {
  const now = Date.now();
  const stats = lstatSync(location);
  if (stats.isFile()) return fileEntry(stats, now);
  if (stats.isDirectory()) return { kind: 'folder', mtimeMs: stats.mtimeMs };
  if (!stats.isSymbolicLink()) return { kind: 'special' };
  const bytes = readlinkSync(location, 'buffer');
  if (!isUtf8(bytes)) return { kind: 'unreadable' };
  const target = ON_WINDOWS ? bytes.toString().replaceAll('\\', '/') : bytes.toString();
  return { kind: 'link', stamp: stampOf(stats), racy: isRacy(stats, now), target };
}
