import { isUtf8 } from 'node:buffer';
import { lstatSync, readlinkSync, statSync, type Stats } from 'node:fs';
import type { Entry, FileEntry, FolderEntry } from '../../sandbox/files';
import { isPrivate } from '../content';
import { isRacy } from '../stamps';
import type { VolumeTraits } from './volume';
import { ON_WINDOWS } from './walk';

/** Joined, because a template would keep its nine pieces apart, at five times the memory. */
export function stampOf(stats: Stats): string {
  return [stats.ino, stats.size, stats.mode, stats.mtimeMs, stats.ctimeMs].join(':');
}

export function fileEntry(stats: Stats, now: number, { keepsModes }: VolumeTraits): FileEntry {
  return {
    kind: 'file',
    stamp: stampOf(stats),
    racy: isRacy(stats, now),
    size: stats.size,
    mtimeMs: stats.mtimeMs,
    executable: keepsModes ? (stats.mode & 0o100) !== 0 : undefined,
    private: isPrivate(stats.mode) || undefined,
  };
}

function folderEntry({ mtimeMs, mode }: Stats): FolderEntry {
  return { kind: 'folder', mtimeMs, private: isPrivate(mode) || undefined };
}

export function entryAt(location: string, traits: VolumeTraits): Entry {
  const now = Date.now();
  const stats = lstatSync(location);
  if (stats.isFile()) return fileEntry(stats, now, traits);
  if (stats.isDirectory()) return folderEntry(stats);
  if (!stats.isSymbolicLink()) return { kind: 'special' };
  const bytes = readlinkSync(location, 'buffer');
  if (!isUtf8(bytes)) return { kind: 'unreadable' };
  const target = ON_WINDOWS ? bytes.toString().replaceAll('\\', '/') : bytes.toString();
  return { kind: 'link', stamp: stampOf(stats), racy: isRacy(stats, now), target };
}

/** An inode number is used again at once, so the birth time goes with it. A device number does not last. */
export function identifiedFolder(location: string, platform = process.platform): FolderEntry {
  const { ino, birthtimeNs } = statSync(location, { bigint: true });
  const identity = `${ino}:${knowsBirthTimes(platform) ? birthtimeNs : 0}`;
  return { ...folderEntry(statSync(location)), identity };
}

function knowsBirthTimes(platform: NodeJS.Platform): boolean {
  // Where a disk has none, Windows may be given a time that moves with each change. NTFS's numbers do not repeat.
  if (platform === 'win32') return false;
  // Without `statx`, Node gives the ctime for a birth time, even in /proc, which has none.
  return platform !== 'linux' || statSync('/proc', { throwIfNoEntry: false })?.birthtimeMs === 0;
}
