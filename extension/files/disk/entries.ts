import { isUtf8 } from 'node:buffer';
import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import type { Entry, FileEntry } from '../../sandbox/files';
import { isRacy } from '../stamps';
import { ON_WINDOWS } from './walk';

/** Joined, because a template would keep its nine pieces apart, at five times the memory. */
export function stampOf(stats: Stats): string {
  return [stats.ino, stats.size, stats.mode, stats.mtimeMs, stats.ctimeMs].join(':');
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
