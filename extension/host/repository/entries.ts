// What git's trees and its index hold. A path here is raw: one character for each byte, since it need not be UTF-8.
import { lstatSync, type BigIntStats } from 'node:fs';
import path from 'node:path';
import { listedBriefly } from '../../sandbox/text';
import type { GitRun, Repository } from './repository';

export const MODES = { file: '100644', executable: '100755', link: '120000', submodule: '160000' };

export interface Version {
  mode: string;
  id: string;
}

export interface Entry extends Version {
  path: string;
  /** From 1 to 3 in a conflict. */
  stage: number;
}

export interface IndexEntry extends Entry {
  skipWorktree: boolean;
  assumeUnchanged: boolean;
  intentToAdd: boolean;
  /** Of the file, when git last found that it matched. */
  size: bigint;
  mtimeNs: bigint;
}

export interface Difference {
  path: string;
  before?: Version;
  after?: Version;
}

export const readable = (raw: string) => Buffer.from(raw, 'latin1').toString();

/** For a message. */
export function listedPaths(raw: readonly string[]): string {
  return listedBriefly(raw.map(readable));
}

/** As a command with `--stdin` reads them. */
export function asLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join('');
}

/** As a command with `-z` reads them. */
export function asRecords(records: readonly string[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(''), 'latin1');
}

/** For where git has no `-z`. */
export function quoted(raw: string): string {
  return `"${raw.replace(/[^ -~]|["\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;
}

export function isSame(a: Version | undefined, b: Version | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode;
}

/** As `isSame`, but the executable bit does not count. */
export function hasContentOf(file: Version | undefined, version: Version | undefined): boolean {
  return file?.id === version?.id && isFile(file) === isFile(version);
}

export function isFile(version: Version | undefined): version is Version {
  return version?.mode === MODES.file || version?.mode === MODES.executable;
}

/** For `update-index --index-info`. */
export function entryRecord({ mode, id, stage, path }: Entry): string {
  return `${mode} ${id} ${stage}\t${path}`;
}

export function parseEntry(record: string): Entry {
  const tab = record.indexOf('\t');
  const [mode = '', id = '', stage] = record.slice(0, tab).split(' ');
  return { mode, id, stage: Number(stage), path: record.slice(tab + 1) };
}

const FLAGS = { assumeUnchanged: 1 << 15, intentToAdd: 1 << 29, skipWorktree: 1 << 30 };

/** No other command tells what git remembers of a file without running its filter. */
export async function listIndex(repository: Repository, run?: GitRun): Promise<IndexEntry[]> {
  const listing = (await repository.bytes(['ls-files', '-z', '--stage', '--debug'], run)).toString('latin1');
  const pattern = /([^\0]+)\0.*\n +mtime: (\d+):(\d+)\n.*\n.*\n +size: (\d+)\tflags: (\w+)\n/gy;
  let end = 0;
  const entries = [...listing.matchAll(pattern)].map(
    ([whole, record = '', seconds = '', nanoseconds = '', size = '', flags = '']) => {
      end += whole.length;
      const has = (flag: number) => (parseInt(flags, 16) & flag) !== 0;
      return {
        ...parseEntry(record),
        skipWorktree: has(FLAGS.skipWorktree),
        assumeUnchanged: has(FLAGS.assumeUnchanged),
        intentToAdd: has(FLAGS.intentToAdd),
        size: BigInt(size),
        mtimeNs: BigInt(seconds) * 10n ** 9n + BigInt(nanoseconds),
      };
    },
  );
  if (end < listing.length) throw new Error('This version of git lists its index in an unknown way.');
  return entries;
}

/** `command` is `diff-tree` or `diff-index`. */
export async function differences(
  repository: Repository,
  command: string,
  args: string[],
): Promise<Difference[]> {
  const plain = ['-r', '-z', '--no-renames', '--ignore-submodules=none'];
  return parseDifferences(await repository.records([command, ...plain, ...args]));
}

export function parseDifferences(records: string[]): Difference[] {
  const version = (mode = '', id = '') => (Number(mode) === 0 ? undefined : { mode, id });
  const found: Difference[] = [];
  for (let at = 0; at < records.length; at += 2) {
    const [oldMode, newMode, oldId, newId] = (records[at] ?? '').slice(1).split(' ');
    found.push({
      path: records[at + 1] ?? '',
      before: version(oldMode, oldId),
      after: version(newMode, newId),
    });
  }
  return found;
}

/** With one process, however many there are. */
export async function readBlobs(repository: Repository, ids: string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  if (ids.length === 0) return blobs;
  const input = asLines(ids);
  const listing = await repository.bytes(['cat-file', '--batch=%(objectsize)'], { input });
  let at = 0;
  for (const id of ids) {
    const start = listing.indexOf('\n', at) + 1;
    const end = start + Number(listing.toString('latin1', at, start));
    if (Number.isNaN(end)) throw new Error(`Git lacks the object ${id}.`);
    blobs.set(id, listing.subarray(start, end));
    at = end + 1;
  }
  return blobs;
}

export function emptyTree(repository: Repository): Promise<string> {
  return repository.git(['hash-object', '-t', 'tree', '--stdin']);
}

export function locationOf({ folder }: Repository, raw: string): Buffer {
  return Buffer.concat([Buffer.from(folder + path.sep), Buffer.from(raw, 'latin1')]);
}

export function statOf(repository: Repository, raw: string): BigIntStats | undefined {
  try {
    return lstatSync(locationOf(repository, raw), { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Whether git takes the file for unchanged without reading it, whatever a filter made of it. */
export function isUntouched(repository: Repository, entry: IndexEntry): boolean {
  const stat = statOf(repository, entry.path);
  if (!stat?.isFile() || stat.mtimeNs !== entry.mtimeNs) return false;
  // Git forgets the size when it doubts a time that it compares in whole seconds.
  return entry.size === 0n ? stat.mtimeNs % 10n ** 9n !== 0n : stat.size % 2n ** 32n === entry.size;
}

/** The filter that each of these paths passes through on this computer, if it has one. */
export async function filtersOf(repository: Repository, paths: string[]): Promise<Map<string, string>> {
  const configured = new Set(repository.config.subsections('filter'));
  const filters = new Map<string, string>();
  if (configured.size === 0 || paths.length === 0) return filters;
  const records = await repository.records(['check-attr', '-z', '--stdin', 'filter'], {
    input: asRecords(paths),
  });
  for (let at = 0; at < records.length; at += 3) {
    const filter = readable(records[at + 2] ?? '');
    if (configured.has(filter)) filters.set(records[at] ?? '', filter);
  }
  return filters;
}
