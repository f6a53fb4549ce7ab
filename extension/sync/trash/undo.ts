// Puts local files back as they were before sync replaced them.
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { explainProblem, SandpiperError } from '../../sandbox/errors';
import { isTrouble, type Change, type Entry, type Files, type Guard } from '../../sandbox/files';
import { ancestorsOf, isWithin } from '../../sandbox/paths';
import { printable } from '../../sandbox/text';
import { shallowFirst } from '../state/path-table';
import { stash, type ReplacedFile } from './stash';
import type { Trash, TrashBatch, TrashItem } from './trash';

export interface UndoSetup {
  local: Files;
  trash: Trash;
  maxTrashBytes: number;
  /** Whether sync wrote the file that has this stamp. */
  isBySync: (path: string, stamp: string) => boolean;
}

type Chosen = Map<string, { batch: TrashBatch; item: TrashItem }>;

/** For each path, what the last pass that touched it replaced. Undoing again goes one pass further back. */
function choose(trash: Trash, paths: readonly string[]): Chosen {
  const chosen: Chosen = new Map();
  const newestFirst = trash.batches.filter(({ cause }) => cause === 'sync').reverse();
  for (const top of paths) {
    const matches = (item: TrashItem) => !item.undone && isWithin(item.path, top);
    const pass = newestFirst.find(({ items }) => items.some(matches))?.pass;
    if (pass === undefined && top !== '') {
      throw new SandpiperError('not-found', `The trash holds no earlier version of "${printable(top)}".`);
    }
    for (const batch of newestFirst.filter((candidate) => candidate.pass === pass)) {
      for (const item of batch.items.filter(matches)) chosen.set(item.path, { batch, item });
    }
  }
  return chosen;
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
    if (waitMs > 2000) throw cannotRestore(young[0], 'it keeps changing');
    await sleep(waitMs);
  }
}

function cannotRestore(path: string, why: string): SandpiperError {
  return new SandpiperError('refused', `"${printable(path)}" could not be restored: ${why}.`);
}

async function* bytesOf(file: string): AsyncIterable<Uint8Array> {
  yield* createReadStream(file);
}

/** Returns the restored paths. Whatever they replace goes to the trash in turn. */
export async function undo(paths: readonly string[] | undefined, setup: UndoSetup): Promise<string[]> {
  const { local, trash, maxTrashBytes } = setup;
  const chosen = choose(trash, paths?.length ? paths : ['']);
  if (chosen.size === 0) return [];
  const folders = [...new Set([...chosen.keys()].flatMap(ancestorsOf))].sort(shallowFirst);
  const present = await settledEntries(local, [...folders, ...chosen.keys()]);

  const replacedFiles: ReplacedFile[] = [];
  for (const [path, entry] of present) {
    if (entry.kind === 'file' || entry.kind === 'link') {
      replacedFiles.push({ path, entry, author: setup.isBySync(path, entry.stamp) ? 'sandbox' : 'user' });
    }
  }
  const spared = new Set([...chosen.values()].map(({ item }) => item));
  const kept = await stash(replacedFiles, {
    files: local,
    trash,
    maxTrashBytes,
    pass: randomUUID(),
    cause: 'undo',
    spared,
  });
  for (const [path, { reason }] of kept.refused) {
    await kept.release(() => true);
    throw cannotRestore(path, reason);
  }

  const guards = new Map(replacedFiles.map(({ path, entry }) => [path, { stamp: entry.stamp }]));
  const changes: Change[] = [];
  for (const path of folders) {
    const guard = guards.get(path);
    if (guard) changes.push({ op: 'remove', path, guard });
    if (present.get(path)?.kind !== 'folder') changes.push({ op: 'mkdir', path });
  }
  for (const [path, { batch, item }] of chosen) {
    const guard: Guard = guards.get(path) ?? 'absent';
    const { target, size, executable, file = '' } = item;
    if (present.get(path)?.kind === 'folder') changes.push({ op: 'rmdir', path });
    if (target !== undefined) changes.push({ op: 'link', path, guard, target });
    else
      changes.push({
        op: 'write',
        path,
        guard,
        size,
        executable,
        content: bytesOf(join(batch.directory, file)),
      });
  }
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
  const restored = [...chosen].filter(([path]) => !problems.has(path));
  for (const [, { item }] of restored) item.undone = true;
  for (const batch of new Set(restored.map(([, entry]) => entry.batch))) await trash.save(batch);
  for (const [path, why] of problems) throw cannotRestore(path, why);
  return restored.map(([path]) => path).sort();
}
