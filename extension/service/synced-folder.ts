import { mkdir, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { createDiskFiles } from '../files/disk-files';
import { trackedFiles } from '../host/git';
import { hasCode, messageOf, SandpiperError } from '../sandbox/errors';
import { holds } from '../sandbox/local-path';
import type { SyncOptions, SyncStatus } from '../sandbox/sync';
import { FolderSync } from '../sync/folder-sync';
import { SharedFolder } from '../sync/trash/shared-folder';
import type { Link } from './lifecycle/link';
import type { ManagedSandbox } from './managed-sandbox';

/** The local folders that may be synced, and what the sandboxes of each one share. */
export class SharedFolders {
  private readonly folders = new Map<string, SharedFolder>();

  constructor(private readonly home: string) {}

  for(folder: string): SharedFolder {
    const shared = this.folders.get(folder) ?? new SharedFolder(folder, path.join(this.home, 'trash'));
    this.folders.set(folder, shared);
    return shared;
  }

  /** Its real path, if it may be synced. */
  async resolve(given: string): Promise<string> {
    const folder = await realpath(given).catch((cause: unknown) => {
      if (!hasCode(cause, 'ENOENT', 'ENOTDIR')) throw cause;
      throw new SandpiperError('not-found', `The folder ${given} does not exist.`, { cause });
    });
    if (!(await stat(folder)).isDirectory()) throw new SandpiperError('usage', `${given} is not a folder.`);

    const refuse = (why: string) =>
      new SandpiperError('refused', `${folder} cannot be synced, because ${why}. Choose a project's folder.`);
    const state = await realpath(this.home);
    if (folder === path.parse(folder).root) throw refuse('it is the root of a disk');
    if (holds(folder, await realpath(homedir()).catch(homedir)))
      throw refuse('it is, or holds, your home folder');
    if (holds(folder, state) || holds(state, folder)) throw refuse("Sandpiper's own state is there");
    return folder;
  }
}

/** A sandbox's sync. If its stored state cannot be opened, that is reported, and all else goes on working. */
export class SyncedFolder {
  private opening?: Promise<FolderSync>;
  private opened?: FolderSync;
  private failure?: string;

  constructor(
    private readonly sandbox: ManagedSandbox,
    readonly options: SyncOptions,
  ) {}

  get status(): SyncStatus {
    const phase = this.failure ? 'failed' : 'offline';
    return (
      this.opened?.status ?? { phase, error: this.failure, conflicts: 0, held: 0, skipped: 0, revision: 0 }
    );
  }

  engine(): Promise<FolderSync> {
    return (this.opening ??= this.open());
  }

  async connect(link: Link, rewound: boolean): Promise<void> {
    const concurrent = link.capabilities.concurrentSync.available;
    await this.sandbox.attempt('start sync', async () =>
      (await this.engine()).connect(link.files, { rewound, concurrent }),
    );
  }

  async disconnect(): Promise<void> {
    await this.sandbox.attempt('stop sync', () => this.opened?.disconnect());
  }

  poke(): void {
    this.opened?.poke();
  }

  private async open(): Promise<FolderSync> {
    const { options, sandbox } = this;
    const stateFolder = path.join(sandbox.folder, 'sync');
    try {
      await mkdir(stateFolder, { recursive: true });
      this.opened = await FolderSync.open({
        options,
        stateFolder,
        identity: sandbox.record.identity,
        local: createDiskFiles(options.folder),
        shared: sandbox.surroundings.sharedFolders.for(options.folder),
        trackedFiles: () => trackedFiles(options.folder),
        onDidChange: sandbox.surroundings.onDidChange,
        onActivity: sandbox.touch,
        log: sandbox.log.write,
      });
      return this.opened;
    } catch (error) {
      this.failure = messageOf(error);
      throw error;
    } finally {
      sandbox.surroundings.onDidChange();
    }
  }
}

export function syncOf(sandbox: ManagedSandbox): Promise<FolderSync> {
  if (sandbox.sync) return sandbox.sync.engine();
  throw new SandpiperError('refused', `${sandbox.name} has no synced folder. Use export to copy files out.`);
}
