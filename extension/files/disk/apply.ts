import * as fs from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, sep } from 'node:path';
import { FileError } from '../../sandbox/errors';
import type { Applied, Change, Guard, Trouble } from '../../sandbox/files';
import { nameOf } from '../../sandbox/paths';
import { exactContent, withBit, type Write } from '../content';
import { temporaryName } from '../names';
import { hasCoarseTimes, TICK_MS } from '../stamps';
import { fileEntry, stampOf } from './entries';
import type { Unflushed } from './flush';
import { troubleOf, type Walk } from './walk';

export async function applyChanges(
  walk: Walk,
  unflushed: Unflushed,
  changes: Iterable<Change> | AsyncIterable<Change>,
): Promise<(Applied | Trouble)[]> {
  const answers: (Applied | Trouble)[] = [];
  for await (const change of changes) {
    if (walk.shouldYield) await walk.yield();
    try {
      answers.push(await applyOne(walk, change));
      unflushed.note(change);
    } catch (error) {
      answers.push(troubleOf(error));
    }
  }
  return answers;
}

async function applyOne(walk: Walk, change: Change): Promise<Applied> {
  const { path } = change;
  if (path === '' && change.op !== 'mkdir') throw new FileError('bad-name', path);
  const location = walk.locate(path);
  switch (change.op) {
    case 'write':
      return write(walk, location, change);
    case 'link':
      return link(location, change);
    case 'mkdir':
      fs.mkdirSync(location);
      break;
    case 'remove':
      guarded(location, change);
      fs.unlinkSync(location);
      break;
    case 'rmdir':
      walk.enter(path);
      walk.forget();
      if (change.recursive) await rm(location, { recursive: true });
      else fs.rmdirSync(location);
      break;
    case 'move':
      await move(walk, location, change);
  }
  return {};
}

function peek(location: string): fs.Stats | undefined {
  return fs.lstatSync(location, { throwIfNoEntry: false });
}

/** What is there now, provided that the change may replace it. */
function guarded(location: string, { path, guard }: { path: string; guard: Guard }): fs.Stats | undefined {
  const stats = peek(location);
  if (stats?.isDirectory()) throw new FileError('not-file', path);
  if (guard === 'anything' || (guard === 'absent' ? !stats : stats && stampOf(stats) === guard.stamp)) {
    return stats;
  }
  throw new FileError('changed', path);
}

function temporaryBeside(location: string): string {
  return dirname(location) + sep + temporaryName();
}

/** Whether this is still the entry whose mtime we set, which no write can have set again. */
function isOurs(stats: fs.Stats, mtimeMs: number): boolean {
  return Math.abs(stats.mtimeMs - mtimeMs) < 0.5 && !hasCoarseTimes(stats);
}

async function write(walk: Walk, location: string, change: Write): Promise<Applied> {
  const { size, executable } = change;
  const replacesFile = change.guard !== 'absent' && guarded(location, change)?.isFile();
  const temporary = temporaryBeside(location);
  // The file that it replaces may be private.
  const descriptor = fs.openSync(temporary, 'wx', replacesFile ? 0o600 : executable ? 0o777 : 0o666);
  let mtimeMs: number;
  try {
    try {
      for await (const chunk of exactContent(change)) {
        for (let done = 0; done < chunk.length;) done += fs.writeSync(descriptor, chunk, done);
        if (walk.shouldYield) await walk.yield();
      }
      mtimeMs = Date.now() - TICK_MS;
      fs.futimesSync(descriptor, mtimeMs / 1000, mtimeMs / 1000);
      const old = guarded(walk.locate(change.path), change);
      if (old?.isFile()) fs.fchmodSync(descriptor, withBit(old.mode & 0o777, executable));
    } finally {
      fs.closeSync(descriptor);
    }
    fs.renameSync(temporary, location);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
  const stats = peek(location);
  return stats?.isFile() && stats.size === size
    ? { entry: { ...fileEntry(stats, mtimeMs), racy: !isOurs(stats, mtimeMs) } }
    : { entry: { kind: 'file', stamp: '', racy: true, size, mtimeMs, executable } };
}

function link(location: string, change: Extract<Change, { op: 'link' }>): Applied {
  const { target } = change;
  if (target === '' || target.includes('\0')) throw new FileError('bad-name', change.path);
  const temporary = temporaryBeside(location);
  const mtimeMs = Date.now() - TICK_MS;
  fs.symlinkSync(target, temporary);
  try {
    fs.lutimesSync(temporary, mtimeMs / 1000, mtimeMs / 1000);
    guarded(location, change);
    fs.renameSync(temporary, location);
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

async function move(walk: Walk, from: string, change: Extract<Change, { op: 'move' }>): Promise<void> {
  if (change.to === '') throw new FileError('bad-name', change.to);
  const to = walk.locate(change.to);
  const source = fs.lstatSync(from);
  const target = peek(to);
  walk.forget();
  const sameInode = target?.ino === source.ino;
  // A disk that folds names finds the entry under a spelling that it does not list.
  if (!target || (sameInode && !fs.readdirSync(dirname(to)).includes(nameOf(change.to)))) {
    return fs.renameSync(from, to);
  }
  if (!change.overwrite) throw new FileError('exists', change.to);
  if (from === to) return;
  if (!sameInode && !source.isDirectory() && !target.isDirectory()) return fs.renameSync(from, to);

  const aside = temporaryBeside(to);
  fs.renameSync(to, aside);
  try {
    fs.renameSync(from, to);
  } catch (cause) {
    fs.renameSync(aside, to);
    throw new FileError('failed', change.path, { cause });
  }
  await rm(aside, { recursive: true });
}
