import { isUtf8 } from 'node:buffer';
import type { FileEntry } from '../../sandbox/files';
import { isPrivate } from '../content';
import { isRacy } from '../stamps';
import { invalidAnswer, split } from './syntax';

const TIME = String.raw`-?\d+(?:\.\d+)?|\S+ \S+ \+0000`;
const RECORD = new RegExp(String.raw`^(([0-9a-f]+) \d+ (\d{1,15}) (${TIME}),(${TIME})) (\.(?:/.+)?)$`, 's');
const KINDS: Readonly<Record<number, StatRecord['kind']>> = { 0o10: 'file', 0o04: 'folder', 0o12: 'link' };

/** What `stat` says about one path. */
export interface StatRecord {
  path: string;
  kind: 'file' | 'folder' | 'link' | 'special' | 'unreadable';
  stamp: string;
  mode: number;
  size: number;
  mtimeMs: number;
  ctimeMs: number;
}

/** By workspace path. */
export function parseRecords(output: Buffer | undefined): Map<string, StatRecord> {
  const records = new Map<string, StatRecord>();
  if (!output?.length) return records;
  for (const bytes of split(output.subarray('//'.length, -'\n'.length), '\n//')) {
    const match = RECORD.exec(bytes.toString());
    if (!match) throw invalidAnswer('a listing that makes no sense');
    const [, stamp = '', hex = '', size, mtime = '', ctime = '', name = ''] = match;
    const path = name.slice('./'.length);
    const mode = parseInt(hex, 16);
    const kind = isUtf8(bytes) ? (KINDS[mode >> 12] ?? 'special') : 'unreadable';
    if (kind === 'unreadable' && records.has(path)) continue;
    records.set(path, {
      path,
      kind,
      stamp,
      mode,
      size: Number(size),
      mtimeMs: parseTime(mtime),
      ctimeMs: parseTime(ctime),
    });
  }
  return records;
}

function parseTime(text: string): number {
  if (!text.includes(' ')) return Number(text) * 1000;
  return (
    (Date.parse(`${text.slice(0, 10)}T${text.slice(11, 19)}Z`) || 0) +
    (parseFloat(text.slice(19)) || 0) * 1000
  );
}

/** Where `%N` is unknown, this gives the whole second, which errs on the side of racy. */
export const PRINT_CLOCK = `date +%s.%N; printf '\\0'`;

export function parseClock(output: Buffer | undefined): number {
  // BusyBox does not always pad its nanoseconds.
  return Number(/^\d+(\.\d{9})?/.exec(String(output))?.[0] ?? 0) * 1000;
}

export function fileEntry(record: StatRecord, now: number): FileEntry {
  const { stamp, size, mtimeMs, mode } = record;
  return {
    kind: 'file',
    stamp,
    racy: isRacy(record, now),
    size,
    mtimeMs,
    executable: (mode & 0o100) !== 0,
    private: isPrivate(mode) || undefined,
  };
}

/** The permissions that a stamp was made of, if it is a regular file's. */
export function permissionsIn(stamp: string): number | undefined {
  const mode = parseInt(stamp, 16);
  return KINDS[mode >> 12] === 'file' ? mode & 0o777 : undefined;
}

/** In hexadecimal, as inotify's records have it. */
export function inodeIn(stamp: string): string {
  return BigInt(/^\w+ (\d+) /.exec(stamp)?.[1] ?? 0).toString(16);
}
