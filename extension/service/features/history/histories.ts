import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { createDiskFiles } from '../../../files/disk-files';
import { allowHostOf } from '../../../sandbox/electron';
import { hasCode, messageOf, SandpiperError } from '../../../sandbox/errors';
import { printable } from '../../../sandbox/text';
import { DEFAULT_LIMITS } from '../../../sync/policy/limits';
import { foldersWithTrash } from '../../../sync/trash/find-trash';
import { History, type LiveSync, type Owner } from '../../../sync/trash/history';
import type { ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SyncFeature } from '../sync';

export type HistoryUses = Pick<SyncFeature, 'shared' | 'engineOf'>;

/** Finds a folder's history: by the folder, by the name of a sandbox that may be gone, or by an id in it. */
export class Histories {
  constructor(
    private readonly service: Pick<ServiceContext, 'sandbox' | 'sandboxes' | 'log'>,
    private readonly sync: HistoryUses,
  ) {}

  of(folder: string, syncs: LiveSync[] = []): History {
    const limits = this.sandboxesOf(folder).map(({ record }) => record.sync?.limits?.maxTrashBytes);
    return new History({
      shared: this.sync.shared.for(folder),
      local: createDiskFiles(folder),
      syncs,
      // With no sandbox left, the limit is not known, and a restore must not evict what a larger one allowed.
      maxTrashBytes:
        limits.length > 0 ? Math.max(...limits.map((one) => one ?? DEFAULT_LIMITS.maxTrashBytes)) : Infinity,
      log: this.service.log.write,
    });
  }

  /** A sandbox whose sync cannot be opened does not keep anything from being restored. */
  async forRestoring(folder: string): Promise<History> {
    const engines = await Promise.allSettled(this.sandboxesOf(folder).map((one) => this.sync.engineOf(one)));
    return this.of(
      folder,
      engines.flatMap((engine) => (engine.status === 'fulfilled' ? [engine.value] : [])),
    );
  }

  /** The nearest folder, from this one upwards, that has a history or is synced. Otherwise this one. */
  async folderHolding(given: string | undefined): Promise<string> {
    if (given === undefined || !path.isAbsolute(given))
      throw new SandpiperError('usage', 'Name a sandbox, or a folder by its full path.');
    allowHostOf(given);
    const start = await realpath(given).catch(() => given);
    for (let folder = start; folder !== path.dirname(folder); folder = path.dirname(folder)) {
      if (this.sync.shared.for(folder).hasTrash || this.sandboxesOf(folder).length > 0) return folder;
    }
    return start;
  }

  async folderWith(id: string): Promise<string> {
    const [folder] = await foldersWithTrash(this.sync.shared.trashRoot, id);
    if (folder !== undefined) return folder;
    throw new SandpiperError('not-found', `No sync history holds ${printable(id)}. See "sandpiper history".`);
  }

  /** The sandbox that has this name. If it is gone, the last that had it: in the folder `near`, or else anywhere. */
  async ownerNamed(name: string, near: string | undefined): Promise<{ folder: string; owner: Owner }> {
    let sandbox;
    try {
      sandbox = this.service.sandbox(name);
    } catch (error) {
      if (!hasCode(error, 'not-found', 'damaged')) throw error;
      const gone = await this.lastNamed(name, near);
      if (gone) return gone;
      const here = near === undefined ? undefined : await this.of(await this.folderHolding(near)).list();
      for (const { message } of here?.damaged.slice(-1) ?? []) throw new SandpiperError('damaged', message);
      const none = `No sync history has an entry of that name either: see "sandpiper history" in the folder.`;
      throw new SandpiperError('not-found', `${messageOf(error)} ${none}`);
    }
    const { sync, identity, createdAt } = sandbox.record;
    if (sync) return { folder: sync.folder, owner: { name: sandbox.name, identity, createdAt } };
    throw new SandpiperError('refused', `${sandbox.name} has no synced folder, and so no sync history.`);
  }

  private async lastNamed(name: string, near: string | undefined) {
    const lastIn = async (folders: string[]) => {
      let last;
      for (const folder of folders.filter((one) => this.sync.shared.for(one).hasTrash)) {
        const owner = await this.of(folder).lastNamed(name);
        if (owner && owner.time > (last?.owner.time ?? 0)) last = { folder, owner };
      }
      return last;
    };
    const here = near === undefined ? undefined : await lastIn([await this.folderHolding(near)]);
    return here ?? lastIn(await foldersWithTrash(this.sync.shared.trashRoot));
  }

  private sandboxesOf(folder: string): SandboxContext[] {
    return this.service.sandboxes.filter(({ record }) => record.sync?.folder === folder);
  }
}
