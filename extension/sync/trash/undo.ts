// Which versions an undo brings back.
import { SandpiperError } from '../../sandbox/errors';
import type { DamagedBatch } from '../../sandbox/history';
import { isWithin, nameOf } from '../../sandbox/paths';
import { printable } from '../../sandbox/text';
import type { TrashBatch } from './batch';
import type { StoredVersion } from './restore';
import { isRoutine, storedNameOf } from './trash';

/** A file that the sandbox has rewritten this often lately, as it does a log, would hide all that came before. */
const BUSY_REWRITES = 3;
const BUSY_MS = 5 * 60_000;

export interface UndoRequest {
  /** A folder stands for what it holds. */
  paths?: readonly string[];
  /** Brings back the user's last version of every file, whichever pass replaced it. */
  all?: boolean;
}

/**
 * For each path, what the last pass that touched it replaced. Undoing again goes one pass further back.
 * `batches` are one sandbox's, oldest first.
 */
export function chooseUndo(
  batches: readonly TrashBatch[],
  damaged: readonly DamagedBatch[],
  { paths, all }: UndoRequest,
): { versions: StoredVersion[]; passedOver: string[] } {
  const stored = batches
    .filter(({ cause }) => cause === 'sync')
    .flatMap((batch) => batch.items.map((item) => ({ batch, item })));
  const busy = paths?.length || all ? new Set<string>() : busyPaths(stored);
  const chosen = new Map<string, StoredVersion>();
  const passedOver = new Set<string>();
  for (const top of paths?.length ? paths : ['']) {
    const within = stored.filter(({ item }) => isWithin(item.path, top));
    const open = within.filter(({ item }) => !item.undone);
    const calm = open.filter(({ item }) => !busy.has(item.path));
    const found = all ? usersLast(within) : lastPass(calm.length > 0 ? calm : open);
    const time = found[0]?.batch.time ?? -Infinity;

    // Going on would bring back an older version, or deny that there is one.
    const hiding = damaged.findLast((batch) => batch.time > time && (!found[0] || mayHold(batch, top)));
    if (hiding) throw new SandpiperError('damaged', hiding.message);
    if (found.length === 0 && top !== '') {
      throw new SandpiperError(
        'not-found',
        `This sandbox replaced no version of "${printable(top)}" that is left to undo. See the folder's sync history.`,
      );
    }
    for (const version of found) chosen.set(version.item.path, version);
    for (const { batch, item } of calm.length > 0 ? open : []) {
      if (busy.has(item.path) && batch.time >= time) passedOver.add(item.path);
    }
  }
  return { versions: [...chosen.values()], passedOver: [...passedOver].sort() };
}

/** Newest first, so that of two versions of one file, the one from before the pass comes last. */
function lastPass(versions: StoredVersion[]): StoredVersion[] {
  const pass = versions.at(-1)?.batch.pass;
  return versions.filter(({ batch }) => batch.pass === pass).reverse();
}

function usersLast(versions: StoredVersion[]): StoredVersion[] {
  const own = versions.filter(({ item }) => item.author === 'user');
  const last = new Map(own.map((version) => [version.item.path, version]));
  return [...last.values()].filter(({ item }) => !item.undone);
}

function busyPaths(versions: StoredVersion[]): Set<string> {
  const since = Date.now() - BUSY_MS;
  const rewrites = new Map<string, number>();
  for (const { batch, item } of versions) {
    if (batch.time >= since && isRoutine(batch, item))
      rewrites.set(item.path, (rewrites.get(item.path) ?? 0) + 1);
  }
  return new Set([...rewrites].flatMap(([path, times]) => (times >= BUSY_REWRITES ? [path] : [])));
}

function mayHold({ files }: DamagedBatch, top: string): boolean {
  return top === '' || files.some((file) => file === storedNameOf(parseInt(file), nameOf(top)));
}
