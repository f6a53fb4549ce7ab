// A folder's trash as people use it: listed, compared and restored. It needs no sandbox.
import { SandpiperError } from '../../sandbox/errors';
import { isTrouble, type Files } from '../../sandbox/files';
import type { Comparison, FolderHistory, HistoryEntry, RestoreResult } from '../../sandbox/history';
import { ancestorsOf } from '../../sandbox/paths';
import type { EntryKind } from '../../sandbox/sync';
import { isSameName, printable } from '../../sandbox/text';
import { wholeDatabases } from '../databases/whole-databases';
import { MAX_DIFF_BYTES } from '../policy/limits';
import { collect } from '../scan/reading';
import { kindOf } from '../state/entries';
import { idOf, type TrashBatch, type TrashItem } from './batch';
import { bytesOf, restore, type StoredVersion } from './restore';
import type { SharedFolder } from './shared-folder';
import type { Trash } from './trash';
import { chooseUndo, type UndoRequest } from './undo';

/** The sync of a sandbox that still exists. */
export interface LiveSync {
  /** Were a pass that is being undone forgotten in a kill, it would be made again. */
  commit(): Promise<void>;
  wrote(path: string, stamp: string): boolean;
}

export interface HistorySetup {
  shared: SharedFolder;
  local: Files;
  syncs: readonly LiveSync[];
  maxTrashBytes: number;
  log: (line: string) => void;
}

/** Whose history is meant. Without an identity, that of every sandbox which has had the name. */
export interface Owner {
  name: string;
  identity?: string;
  /** A record that names no sandbox counts as this one's if it is no older. */
  createdAt?: number;
}

export class History {
  /** An old database must never meet a newer one's log, and what it replaces must be kept with that log. */
  private readonly local: Files;

  constructor(private readonly setup: HistorySetup) {
    this.local = wholeDatabases(setup.local);
  }

  async list(owner?: Owner, since = 0): Promise<FolderHistory> {
    const { folder, hasTrash } = this.setup.shared;
    if (!hasTrash) return { folder, entries: [], damaged: [] };
    return this.inTurn((trash) => ({
      folder,
      entries: batchesOf(trash, owner)
        .filter(({ time }) => time >= since)
        .reverse()
        .flatMap(entriesOf),
      damaged: trash.damaged.filter(({ time }) => time >= since),
    }));
  }

  /** The last sandbox of this name that replaced anything here, and when. */
  lastNamed(name: string): Promise<(Owner & { time: number }) | undefined> {
    return this.inTurn((trash) => {
      const batch = batchesOf(trash, { name }).findLast(({ cause }) => cause !== 'undo');
      return batch?.sandbox && { ...batch.sandbox, time: batch.time };
    });
  }

  compare(id: string, path: string): Promise<Comparison> {
    return this.inTurn(async (trash) => {
      const stored = versionsIn(trash, [id], [path]).find(({ item }) => item.path === path);
      if (!stored) throw notIn([id], path);
      const { item } = stored;
      checkSize(path, item.size);
      const content =
        item.file === undefined ? Buffer.from(item.target ?? '') : await collect(bytesOf(stored));
      return { then: { kind: kindOfItem(item), content }, now: await readLocal(this.local, path) };
    });
  }

  /** The restored files are local edits like any other, and reach each sandbox with its next pass. */
  async restore(
    ids: readonly string[],
    { paths, force }: { paths?: string[]; force?: boolean } = {},
  ): Promise<RestoreResult> {
    await this.commit();
    return this.inTurn((trash) =>
      this.put(trash, versionsIn(trash, ids, paths?.length ? paths : ['']), force),
    );
  }

  async undo(owner: Owner, request: UndoRequest & { force?: boolean } = {}): Promise<RestoreResult> {
    await this.commit();
    return this.inTurn(async (trash) => {
      const damaged = trash.damaged.filter(({ time }) => time >= (owner.createdAt ?? 0));
      const { versions, passedOver } = chooseUndo(batchesOf(trash, owner), damaged, request);
      const result = await this.put(trash, versions, request.force);
      return result.outcome === 'restored' ? { ...result, passedOver } : result;
    });
  }

  private async commit(): Promise<void> {
    await Promise.all(this.setup.syncs.map((sync) => sync.commit()));
  }

  private put(trash: Trash, versions: StoredVersion[], force: boolean | undefined): Promise<RestoreResult> {
    const { local } = this;
    const { shared, syncs, maxTrashBytes } = this.setup;
    const isBySync = (path: string, stamp: string) =>
      shared.written.get(path) === stamp || syncs.some((sync) => sync.wrote(path, stamp));
    return restore(versions, { folder: shared.folder, local, trash, maxTrashBytes, isBySync, force });
  }

  private inTurn<T>(work: (trash: Trash) => T | Promise<T>): Promise<T> {
    return this.setup.shared.inTurn(this.setup.log, async (trash) => {
      await trash.rereadDamaged();
      return work(trash);
    });
  }
}

export function entriesOf(batch: TrashBatch): HistoryEntry[] {
  const { time, sandbox } = batch;
  return batch.items
    .map((item) => {
      const { path, author, size } = item;
      const action = actionOf(batch, item);
      return {
        id: idOf(batch),
        path,
        time,
        action,
        author,
        kind: kindOfItem(item),
        size,
        sandbox: sandbox?.name,
      };
    })
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

function actionOf({ cause }: TrashBatch, { replacedBy, moved }: TrashItem): HistoryEntry['action'] {
  if (cause !== 'sync') return cause === 'undo' ? 'restored-over' : 'rejected';
  if (moved) return 'moved';
  return replacedBy === 'absent' ? 'deleted' : 'overwritten';
}

function kindOfItem({ target, file, executable }: TrashItem): EntryKind {
  if (target !== undefined) return 'link';
  if (file === undefined) return 'absent';
  return executable ? 'executable' : 'file';
}

function batchesOf(trash: Trash, owner: Owner | undefined): TrashBatch[] {
  return trash.batches.filter(({ sandbox, time }) => {
    if (!owner) return true;
    if (!sandbox) return time >= (owner.createdAt ?? Infinity);
    return owner.identity ? sandbox.identity === owner.identity : isSameName(sandbox.name, owner.name);
  });
}

/** Of several versions of one file, the newest. */
function versionsIn(trash: Trash, ids: readonly string[], paths: readonly string[]): StoredVersion[] {
  const batches = ids.map((id) => {
    const damaged = trash.damaged.find((other) => idOf(other) === id);
    if (damaged) throw new SandpiperError('damaged', damaged.message);
    const batch = trash.batches.find((other) => idOf(other) === id);
    if (batch) return batch;
    throw new SandpiperError('not-found', `This folder's sync history does not hold ${printable(id)}.`);
  });
  const wanted = new Set(paths);
  const unmatched = new Set(paths);
  const versions = new Map<string, StoredVersion>();
  for (const batch of batches.sort((a, b) => a.time - b.time)) {
    for (const item of batch.items) {
      for (const top of ['', item.path, ...ancestorsOf(item.path)].filter((one) => wanted.has(one))) {
        unmatched.delete(top);
        versions.set(item.path, { batch, item });
      }
    }
  }
  for (const top of unmatched) throw notIn(ids, top);
  return [...versions.values()];
}

function notIn(ids: readonly string[], path: string): SandpiperError {
  return new SandpiperError(
    'not-found',
    `The sync history has no "${printable(path)}" under ${ids.join(' ')}.`,
  );
}

function checkSize(path: string, size: number): void {
  if (size <= MAX_DIFF_BYTES) return;
  throw new SandpiperError(
    'refused',
    `"${printable(path)}" is larger than ${MAX_DIFF_BYTES / 2 ** 20} MiB, too large to show.`,
  );
}

async function readLocal(local: Files, path: string): Promise<Comparison['now']> {
  const [entry = { problem: 'absent' }] = await local.stat([path]);
  const unreadable = new SandpiperError('failed', `"${printable(path)}" cannot be read as it is now.`);
  if (isTrouble(entry)) {
    if (entry.problem !== 'absent' && entry.problem !== 'not-folder') throw unreadable;
    return { kind: 'absent', content: new Uint8Array() };
  }
  if (entry.kind === 'folder') return { kind: 'folder', content: new Uint8Array() };
  if (entry.kind === 'link') return { kind: 'link', content: Buffer.from(entry.target) };
  for await (const file of local.read([path])) {
    if (isTrouble(file)) break;
    checkSize(path, file.entry.size);
    return { kind: kindOf(file.entry), content: await collect(file.content) };
  }
  throw unreadable;
}
