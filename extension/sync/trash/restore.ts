// Puts versions from the trash back into the folder. Whatever they replace goes to the trash in turn.
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { explainProblem, SandpiperError } from '../../sandbox/errors';
import { isTrouble, type Change, type Entry, type Files, type Guard } from '../../sandbox/files';
import type { RestoreResult } from '../../sandbox/history';
import { ancestorsOf } from '../../sandbox/paths';
import { printable } from '../../sandbox/text';
import { Protection } from '../policy/protection';
import { ContentCache, programOf } from '../scan/reading';
import {
  finishHash,
  parseVersion,
  same,
  startHash,
  versionText,
  type Leaf,
  type Version,
} from '../state/entries';
import { PathTable, shallowFirst } from '../state/path-table';
import { idOf, writeBatch, type TrashBatch, type TrashItem } from './batch';
import { stash, type ReplacedFile } from './stash';
import type { Trash } from './trash';

export interface StoredVersion {
  batch: TrashBatch;
  item: TrashItem;
}

export interface RestoreSetup {
  folder: string;
  local: Files;
  trash: Trash;
  maxTrashBytes: number;
  /** Whether sync wrote the file that has this stamp. */
  isBySync: (path: string, stamp: string) => boolean;
  /** Replaces the user's newer edits too. */
  force?: boolean;
}

export async function restore(versions: StoredVersion[], setup: RestoreSetup): Promise<RestoreResult> {
  const { folder, local, trash, maxTrashBytes } = setup;
  if (versions.length === 0) return { folder, outcome: 'restored', paths: [] };
  const wanted = new Map<string, Version | undefined>();
  for (const stored of versions) wanted.set(stored.item.path, await checkedVersion(stored));
  const coming = [...wanted].flatMap(([path, version]) => (version ? [path] : []));
  const folders = [...new Set(coming.flatMap(ancestorsOf))].sort(shallowFirst);
  const present = await settledEntries(local, ['', ...folders, ...wanted.keys()]);
  if (!present.has('')) {
    throw new SandpiperError(
      'refused',
      `The folder ${folder} is missing. Put it back or make it anew, then try again.`,
    );
  }
  const leaves = await hashedLeaves(local, present);

  const differs = (path: string) =>
    wanted.get(path) ? !same(leaves.get(path), wanted.get(path)) : leaves.has(path);
  const due = versions.filter(({ item }) => differs(item.path));
  await refuseIfInUse(
    local,
    due.map(({ item }) => item.path),
    present,
  );
  const writerOf = writersIn(setup);
  const replacedFiles: ReplacedFile[] = [];
  const edited: string[] = [];
  for (const path of new Set([
    ...folders.filter((at) => leaves.has(at)),
    ...due.map(({ item }) => item.path),
  ])) {
    const entry = leaves.get(path);
    const writer = entry ? writerOf(path, entry) : 'sync';
    if (writer === 'user') edited.push(path);
    replacedFiles.push({ path, entry, author: writer === 'sync' ? 'sandbox' : 'user' });
  }
  if (edited.length > 0 && !setup.force) return { folder, outcome: 'would-replace', edited: edited.sort() };

  const kept = await stash(replacedFiles, {
    files: local,
    trash,
    maxTrashBytes,
    pass: randomUUID(),
    cause: 'undo',
    sandbox: versions[0]?.batch.sandbox,
    spared: new Set(versions.map(({ item }) => item)),
  });
  for (const [path, { reason }] of kept.refused) {
    await kept.release(() => 'survived');
    throw cannotRestore(path, reason);
  }

  const problems = await apply(local, changesFor(due, folders, present));
  await kept.release(({ path }) =>
    problems.has(path) ? 'survived' : { replacedBy: versionText(wanted.get(path)) },
  );
  const restored = versions.filter(({ item }) => !problems.has(item.path));
  const undoId = kept.batch && idOf(kept.batch);
  await markUndone(trash, restored, undoId);
  for (const [path, why] of problems) throw cannotRestore(path, why);
  const paths = restored.map(({ item }) => item.path).sort();
  return { folder, outcome: 'restored', paths, undoId };
}

/** Undo passes over what has been restored, until that restore is taken back. */
async function markUndone(
  trash: Trash,
  restored: StoredVersion[],
  undoneBy: string | undefined,
): Promise<void> {
  const changed = new Set(restored.map(({ batch }) => batch));
  const takenBack = new Set(restored.map(({ batch, item }) => `${idOf(batch)}/${item.path}`));
  for (const batch of trash.batches) {
    for (const item of batch.items.filter((one) => takenBack.has(`${one.undoneBy}/${one.path}`))) {
      item.undone = item.undoneBy = undefined;
      changed.add(batch);
    }
  }
  for (const { item } of restored) Object.assign(item, { undone: true, undoneBy });
  for (const batch of changed) await writeBatch(batch);
}

export async function* bytesOf({ batch, item }: StoredVersion): AsyncIterable<Uint8Array> {
  const file = join(batch.directory, item.file ?? '');
  if ((await stat(file).catch(() => undefined))?.size !== item.size) {
    throw new SandpiperError(
      'damaged',
      `The copy of "${printable(item.path)}" is missing or damaged: ${file}`,
    );
  }
  yield* createReadStream(file);
}

/** Throws for one that cannot be restored, before anything has changed. */
async function checkedVersion(stored: StoredVersion): Promise<Version | undefined> {
  const { path, target, file, size, executable = false } = stored.item;
  if (target !== undefined) {
    const protection = new Protection({ local: new PathTable(), sandbox: new PathTable() });
    const refusal = stored.batch.cause === 'rejected' && protection.linkRefusal(path, target, 'sandbox');
    if (refusal) throw cannotRestore(path, `it ${refusal}`);
    return { kind: 'link', target };
  }
  if (file === undefined) return undefined;
  const hash = startHash();
  for await (const chunk of bytesOf(stored)) hash.update(chunk);
  return { kind: 'file', size, executable, hash: finishHash(hash) };
}

/** What is at these paths, once none of it is too young to guard a change with. */
async function settledEntries(local: Files, paths: string[]): Promise<Map<string, Entry>> {
  for (let waitMs = 15; ; waitMs *= 2) {
    const entries = new Map<string, Entry>();
    for (const [index, entry] of (await local.stat(paths)).entries()) {
      if (!isTrouble(entry)) entries.set(paths[index] ?? '', entry);
    }
    const young = [...entries].find(([, entry]) => 'racy' in entry && entry.racy);
    if (!young) return entries;
    if (waitMs > 2000)
      throw cannotRestore(young[0], 'it keeps changing. Close the program that writes it, and try again');
    await sleep(waitMs);
  }
}

/** Better before anything has changed than with half of the files restored. */
async function refuseIfInUse(local: Files, paths: string[], present: Map<string, Entry>): Promise<void> {
  const answers = await local.apply(paths.map((path) => ({ op: 'probe', path })));
  for (const [index, path] of paths.entries()) {
    const [answer = {}, entry] = [answers[index], present.get(path)];
    if (isTrouble(answer) && answer.problem === 'busy')
      throw cannotRestore(path, `it is being written by ${programOf(answer)}. Close that, and try again`);
    if (entry?.kind === 'unreadable') throw cannotRestore(path, `it ${entry.reason ?? 'cannot be read'}`);
    if (entry?.kind === 'special')
      throw cannotRestore(path, 'a socket, a device or a pipe is in its place: move that away');
  }
}

/** A file that cannot be read stays without a hash, and so equals nothing. */
async function hashedLeaves(local: Files, entries: Map<string, Entry>): Promise<Map<string, Leaf>> {
  const leaves = new Map<string, Leaf>();
  for (const [path, entry] of entries)
    if (entry.kind === 'file' || entry.kind === 'link') leaves.set(path, entry);
  const files = [...leaves].flatMap(([path, file]) => (file.kind === 'file' ? [{ path, file }] : []));
  await new ContentCache().hash(local, files, new AbortController().signal);
  return leaves;
}

/** Who put a file there. What the trash cannot account for is the user's. */
function writersIn({
  trash,
  isBySync,
}: RestoreSetup): (path: string, leaf: Leaf) => 'sync' | 'restore' | 'user' {
  const latest = new Map<string, StoredVersion>();
  for (const batch of trash.batches.filter(({ cause }) => cause !== 'rejected')) {
    for (const item of batch.items) latest.set(item.path, { batch, item });
  }
  return (path, leaf) => {
    if (isBySync(path, leaf.stamp)) return 'sync';
    const last = latest.get(path);
    if (!last || !same(leaf, parseVersion(last.item.replacedBy ?? 'absent'))) return 'user';
    return last.batch.cause === 'sync' ? 'sync' : 'restore';
  };
}

/** Removals come first, since they may make way for the rest. */
function changesFor(versions: StoredVersion[], folders: string[], present: Map<string, Entry>): Change[] {
  const guardOf = (path: string): Guard => {
    const entry = present.get(path);
    return entry && 'stamp' in entry ? { stamp: entry.stamp } : 'absent';
  };
  const isAbsent = ({ item }: StoredVersion) => item.file === undefined && item.target === undefined;
  const changes: Change[] = [];
  for (const path of new Set([...versions.filter(isAbsent).map(({ item }) => item.path), ...folders])) {
    const guard = guardOf(path);
    if (guard !== 'absent') changes.push({ op: 'remove', path, guard });
  }
  const batches = new Set(versions.map(({ batch }) => batch));
  const werePrivate = new Set([...batches].flatMap(({ privateFolders = [] }) => privateFolders));
  for (const path of folders.filter((at) => present.get(at)?.kind !== 'folder'))
    changes.push({ op: 'mkdir', path, private: werePrivate.has(path) });
  for (const stored of versions.filter((other) => !isAbsent(other))) {
    const { path, target, size, executable } = stored.item;
    const guard = guardOf(path);
    if (present.get(path)?.kind === 'folder') changes.push({ op: 'rmdir', path });
    if (target !== undefined) changes.push({ op: 'link', path, guard, target });
    else
      changes.push({
        op: 'write',
        path,
        guard,
        size,
        executable,
        private: stored.item.private,
        content: bytesOf(stored),
      });
  }
  return changes;
}

/** Returns why each path that failed did. */
async function apply(local: Files, changes: Change[]): Promise<Map<string, string>> {
  const answers = await local.apply(changes);
  await local.flush();
  const problems = new Map<string, string>();
  for (const [index, answer] of answers.entries()) {
    const path = changes[index]?.path ?? '';
    if (!isTrouble(answer) || problems.has(path)) continue;
    const inTheWay = answer.problem === 'not-empty';
    problems.set(
      path,
      inTheWay ? 'a folder is in its place: move that away' : `it ${explainProblem(answer.problem)}`,
    );
  }
  return problems;
}

function cannotRestore(path: string, why: string): SandpiperError {
  return new SandpiperError('refused', `"${printable(path)}" could not be restored: ${why}.`);
}
