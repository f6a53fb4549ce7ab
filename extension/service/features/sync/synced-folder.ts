import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { createDiskFiles } from '../../../files/disk-files';
import { createFolderContext } from '../../../host/folder-context/folder-context';
import { messageOf } from '../../../sandbox/errors';
import type { Files } from '../../../sandbox/files';
import {
  describeSyncing,
  type HaltAnswer,
  type SyncOptions,
  type SyncReport,
  type SyncStatus,
} from '../../../sandbox/sync';
import { atMost, untilAborted } from '../../../sandbox/waiting';
import { FolderSync } from '../../../sync/folder-sync';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import { withProgress, type Task } from '../../contract/task';
import type { SharedFolders } from './shared-folders';

/** A pause waits this long for changes to come back, since what is left is held for review after it. */
const LAST_SYNC_MS = 20_000;

type Sandbox = Pick<SandboxContext, 'folder' | 'record' | 'touch' | 'changed' | 'log' | 'attempt'>;

/** A sandbox's sync. If its stored state cannot be opened, that is reported, and each use tries again. */
export class SyncedFolder implements SandboxPart {
  private opening?: Promise<FolderSync>;
  private opened?: FolderSync;
  private failure?: string;
  /** The session that is waiting for the stored state to open. */
  private unconnected?: SandboxSession;
  /** How many changes went in before the sandbox ran. The boot's own sync reports them. */
  private prefilled = 0;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly options: SyncOptions,
    private readonly shared: SharedFolders,
  ) {}

  get info() {
    const { folder, mode, watch } = this.options;
    return { sync: { folder, mode, watch, status: this.status } };
  }

  private get status(): SyncStatus {
    const phase = this.failure ? 'failed' : 'offline';
    return (
      this.opened?.status ?? { phase, error: this.failure, conflicts: 0, held: 0, skipped: 0, revision: 0 }
    );
  }

  async engine(): Promise<FolderSync> {
    const engine = await (this.opening ??= this.open());
    if (this.unconnected) {
      const { files, capabilities, rewound } = this.unconnected;
      this.unconnected = undefined;
      engine.connect(files, { rewound, concurrent: capabilities.concurrentSync.available });
    }
    return engine;
  }

  async attach(session: SandboxSession): Promise<Disposable> {
    const { sandbox } = this;
    this.unconnected = session;
    await sandbox.attempt('start sync', () => this.engine());
    return {
      dispose: async () => {
        this.unconnected = undefined;
        await sandbox.attempt('stop sync', () => this.opened?.disconnect());
      },
    };
  }

  async prefill(files: Files, task: Task): Promise<void> {
    const { transport, disabledCapabilities } = this.sandbox.record;
    // A shell gives other stamps, so it would have to read every file again.
    if (transport === 'base64' || disabledCapabilities.some((name) => name.startsWith('nativeSync'))) return;
    const engine = await this.engine();
    task.progress('Syncing');
    const filling = engine.prefill(files, task.signal);
    this.prefilled = await withProgress(task, () => describeSyncing(engine.status), filling);
  }

  async sync(task: Task, answer?: HaltAnswer): Promise<SyncReport> {
    const engine = await this.engine();
    task.progress('Syncing');
    // Its pass may wait behind a long one that began by itself, and a cancel must not.
    const syncing = untilAborted(engine.sync({ answer, signal: task.signal }), task.signal);
    const report = await withProgress(task, () => describeSyncing(engine.status), syncing);
    report.toSandbox += this.prefilled;
    this.prefilled = 0;
    return report;
  }

  async willDisconnect(): Promise<void> {
    if (!this.options.watch) return;
    const settling = this.engine().then((engine) => engine.settle());
    await atMost(LAST_SYNC_MS, settling);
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
        name: sandbox.record.name,
        identity: sandbox.record.identity,
        local: createDiskFiles(options.folder),
        shared: this.shared.for(options.folder),
        context: createFolderContext(options.folder, sandbox.log.write),
        onDidChange: sandbox.changed,
        onActivity: sandbox.touch,
        log: sandbox.log.write,
      });
      return this.opened;
    } catch (error) {
      this.failure = `${messageOf(error)} Then sync again.`;
      this.opening = undefined;
      throw error;
    } finally {
      sandbox.changed();
    }
  }
}
