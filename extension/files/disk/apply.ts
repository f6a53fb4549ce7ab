import * as fs from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { FileError } from '../../sandbox/errors';
import type { Applied, Change, Trouble } from '../../sandbox/files';
import { nameOf } from '../../sandbox/paths';
import type { Unflushed } from './flush';
import { BusyError, guarded, peek, refuseIfBusy } from './guard';
import { OPEN_PLAINLY } from './read';
import { ON_WINDOWS, troubleOf, type Walk } from './walk';
import { createName, temporaryBeside, writeFile, writeLink, type WriteSetup } from './write';
import { Writers } from './writers';

export async function applyChanges(
  walk: Walk,
  unflushed: Unflushed,
  changes: Iterable<Change> | AsyncIterable<Change>,
  staging: string | undefined,
): Promise<(Applied | Trouble)[]> {
  const setup = { walk, writers: new Writers(walk), staging: usable(staging) };
  const answers: (Applied | Trouble)[] = [];
  for await (const change of changes) {
    if (walk.shouldYield) await walk.yield();
    try {
      answers.push(await applyOne(setup, change));
      if (change.op !== 'probe') unflushed.note(change);
    } catch (error) {
      const program = error instanceof BusyError && error.program;
      answers.push({ ...troubleOf(error), ...(program && { program }) });
    }
  }
  return answers;
}

/** A folder that has been removed can still be reached through a descriptor, but holds nothing. */
function usable(location: string | undefined): WriteSetup['staging'] {
  if (location === undefined) return undefined;
  const stats = fs.statSync(location, { throwIfNoEntry: false });
  return stats?.nlink ? { location, device: stats.dev } : undefined;
}

async function applyOne(setup: WriteSetup, change: Change): Promise<Applied> {
  const { walk, writers } = setup;
  const { path } = change;
  if (path === '' && change.op !== 'mkdir') throw new FileError('bad-name', path);
  const location = walk.locate(path);
  const isCreation = change.op === 'write' || change.op === 'link' || change.op === 'mkdir';
  if (isCreation && path !== '' && walk.traits.respells.some((kind) => kind.test(nameOf(path))))
    throw new FileError('bad-name', path);
  switch (change.op) {
    case 'write':
      return writeFile(setup, location, change);
    case 'link':
      return writeLink(setup, location, change);
    case 'mkdir':
      createName(path, [dirname(location)], () => fs.mkdirSync(location, change.private ? 0o700 : 0o777));
      break;
    case 'restrict':
      restrict(location, path);
      break;
    case 'probe':
      await refuseIfBusy(writers, location, path);
      break;
    case 'remove':
      if (change.guard !== 'anything') await refuseIfBusy(writers, location, path);
      guarded(walk.locate(path), change);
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

function restrict(location: string, path: string): void {
  const stats = fs.lstatSync(location);
  if (!stats.isFile() && !stats.isDirectory()) throw new FileError('not-file', path);
  if (ON_WINDOWS) return;
  const descriptor = fs.openSync(location, fs.constants.O_RDONLY | OPEN_PLAINLY);
  try {
    fs.fchmodSync(descriptor, stats.mode & 0o7700);
  } finally {
    fs.closeSync(descriptor);
  }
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
