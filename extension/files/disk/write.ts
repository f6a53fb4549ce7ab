// Files and links are made under a temporary name, and then renamed.
import * as fs from 'node:fs';
import { dirname, sep } from 'node:path';
import { FileError, hasCode } from '../../sandbox/errors';
import type { Applied, Change } from '../../sandbox/files';
import { isHole } from '../../sandbox/holes';
import { whenReleased } from '../../sandbox/rename';
import { exactContent, modeFor, type Write } from '../content';
import { temporaryName } from '../names';
import { hasCoarseTimes, TICK_MS } from '../stamps';
import { fileEntry, stampOf } from './entries';
import { guarded, peek, refuseIfBusy } from './guard';
import { joinPieces } from './read';
import type { Walk } from './walk';
import { raiseWriteEvents, reuseInode } from './watchers';
import type { Writers } from './writers';

export interface WriteSetup {
  walk: Walk;
  writers: Writers;
  /** In a sandbox: where temporary files go, out of its watchers' sight. */
  staging?: { location: string; device: number };
}

/** A scanner is done with a new file by then. Any longer wait is left to the next pass. */
const RELEASE_MS = 1000;

/** Disks have no common code for a name that they refuse: exFAT's is ENOENT, and NTFS's is EINVAL. */
export function createName(path: string, needed: string[], create: () => void): void {
  try {
    create();
  } catch (cause) {
    const isRefused = hasCode(cause, 'EINVAL', 'ENOENT') && needed.every(peek);
    throw isRefused ? new FileError('bad-name', path, { cause }) : cause;
  }
}

/** Checks the guard before each try, but for a first one that the caller has just checked it for. */
function putInPlace(
  walk: Walk,
  temporary: string,
  change: Extract<Change, { guard: unknown }>,
  isChecked = false,
): Promise<void> {
  const attempt = () => {
    const location = walk.locate(change.path);
    createName(change.path, [temporary, dirname(location)], () => {
      if (!isChecked) guarded(location, change);
      isChecked = false;
      fs.renameSync(temporary, location);
    });
  };
  return whenReleased(attempt, { patienceMs: RELEASE_MS });
}

export function temporaryBeside(location: string): string {
  return dirname(location) + sep + temporaryName();
}

function temporaryFor({ staging }: WriteSetup, location: string): string {
  return staging && staging.device === fs.statSync(dirname(location)).dev
    ? staging.location + sep + temporaryName()
    : temporaryBeside(location);
}

/** Whether this is still the entry whose mtime we set, which no write can have set again. */
function isOurs(stats: fs.Stats, mtimeMs: number): boolean {
  return Math.abs(stats.mtimeMs - mtimeMs) < 0.5 && !hasCoarseTimes(stats);
}

async function writeContent(walk: Walk, descriptor: number, change: Write): Promise<void> {
  let position = 0;
  let endsInHole = false;
  const content = change.basis ? joinPieces(walk, change.basis) : change.content;
  for await (const chunk of exactContent({ ...change, content })) {
    if (chunk.length > 0) endsInHole = isHole(chunk);
    for (let done = 0; !endsInHole && done < chunk.length;)
      done += fs.writeSync(descriptor, chunk, done, chunk.length - done, position + done);
    position += chunk.length;
    if (walk.shouldYield) await walk.yield();
  }
  if (endsInHole) fs.ftruncateSync(descriptor, position);
}

export async function writeFile(setup: WriteSetup, location: string, change: Write): Promise<Applied> {
  const { walk, writers, staging } = setup;
  const { path, guard, size, executable } = change;
  const replacesFile = guard !== 'absent' && guarded(location, change)?.isFile();
  const temporary = temporaryFor(setup, location);
  // The file that it replaces may be private.
  const descriptor = fs.openSync(temporary, 'wx', replacesFile ? 0o600 : modeFor(change, 0o666));
  let mtimeMs: number;
  let spare: string | undefined;
  let isWatched: boolean;
  try {
    let old: fs.Stats | undefined;
    let processes;
    try {
      await writeContent(walk, descriptor, change);
      if (typeof guard === 'object') await refuseIfBusy(writers, location, path);
      if (staging && process.platform === 'linux' && change.mtimeMs === undefined)
        processes = await writers.processFiles();
      mtimeMs = change.mtimeMs ?? Date.now() - TICK_MS;
      fs.futimesSync(descriptor, mtimeMs / 1000, mtimeMs / 1000);
      if (guard !== 'absent') old = guarded(walk.locate(path), change);
      if (old?.isFile() && walk.traits.keepsModes) fs.fchmodSync(descriptor, modeFor(change, old.mode));
    } finally {
      fs.closeSync(descriptor);
    }
    if (old?.isFile() && old.nlink === 1 && processes?.isWatched(old))
      spare = secondName(location, temporary);
    isWatched = spare !== undefined || processes?.isWatched(fs.statSync(dirname(location))) === true;
    await putInPlace(walk, temporary, change, guard !== 'absent');
  } catch (error) {
    for (const leftover of [temporary, spare]) if (leftover) fs.rmSync(leftover, { force: true });
    throw error;
  }
  let stats = peek(location);
  try {
    if (isWatched && stats && isOurs(stats, mtimeMs)) {
      raiseWriteEvents(location, spare ? await reuseInode(walk, spare, location, stats) : stats);
      stats = peek(location);
    }
  } catch {
    // The file is in place, and this was only for its watchers.
  } finally {
    if (spare) fs.rmSync(spare, { force: true });
  }
  return stats?.isFile() && stats.size === size
    ? { entry: { ...fileEntry(stats, mtimeMs, walk.traits), racy: !isOurs(stats, mtimeMs) } }
    : { entry: { kind: 'file', stamp: '', racy: true, size, mtimeMs, executable } };
}

/** Undefined on a disk without hard links. */
function secondName(location: string, temporary: string): string | undefined {
  try {
    const spare = temporaryBeside(temporary);
    fs.linkSync(location, spare);
    return spare;
  } catch {
    return undefined;
  }
}

/** What a disk without links answers, and Windows to a user who may make none. On FAT, Windows' is EISDIR. */
const NO_LINKS = ['EPERM', 'ENOSYS', 'ENOTSUP', 'EISDIR'];

function makeLink(path: string, target: string, location: string): void {
  try {
    fs.symlinkSync(target, location);
  } catch (cause) {
    throw hasCode(cause, ...NO_LINKS) ? new FileError('no-links', path, { cause }) : cause;
  }
  // Wine reports success, and makes nothing.
  if (!peek(location) && peek(dirname(location))) throw new FileError('no-links', path);
}

export async function writeLink(
  setup: WriteSetup,
  location: string,
  change: Extract<Change, { op: 'link' }>,
): Promise<Applied> {
  const { path, target } = change;
  if (target === '' || target.includes('\0')) throw new FileError('bad-name', path);
  if (typeof change.guard === 'object') await refuseIfBusy(setup.writers, location, path);
  // Windows decides between a link to a file and one to a folder by what the target is, as seen from here.
  const temporary = process.platform === 'win32' ? temporaryBeside(location) : temporaryFor(setup, location);
  const mtimeMs = Date.now() - TICK_MS;
  makeLink(path, target, temporary);
  try {
    fs.lutimesSync(temporary, mtimeMs / 1000, mtimeMs / 1000);
    await putInPlace(setup.walk, temporary, change);
  } catch (error) {
    fs.unlinkSync(temporary);
    throw error;
  }
  const stats = peek(location);
  return {
    entry: {
      kind: 'link',
      target,
      stamp: stats ? stampOf(stats) : '',
      racy: !stats || !isOurs(stats, mtimeMs),
    },
  };
}
