import { mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import { createFolderContext } from '../../../host/folder-context/folder-context';
import { SandpiperError } from '../../../sandbox/errors';
import { isTrouble, type Change, type Files } from '../../../sandbox/files';
import type { FolderPlace } from '../../../sandbox/provider';
import { describeTransfer } from '../../../sandbox/text';
import type { SyncReport } from '../../../sandbox/sync';
import { FolderSync } from '../../../sync/folder-sync';
import { DEFAULT_LIMITS } from '../../../sync/policy/limits';
import { listSide } from '../../../sync/scan/scan';
import { untrustedFiles } from '../../../sync/scan/untrusted-files';
import type { SharedFolder } from '../../../sync/trash/shared-folder';
import type { ExtraFolder } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import { unattended, withProgress, type Task } from '../../contract/task';
import { TrackedFolder } from './tracked-folder';

/** Lets a burst of saves be one pass. */
const DELAY_MS = 100;

type Sandbox = Pick<SandboxContext, 'folder' | 'ref' | 'record' | 'provider' | 'log' | 'attempt'>;

/**
 * Keeps a sandbox's copy of one folder the same as the folder, by sync's rules on what travels. The sandbox is
 * looked at only after a change here, so a folder that rests costs nothing, and lets the sandbox count as idle.
 */
export class Mirror {
  private readonly local: TrackedFolder;
  private readonly inTurn = pLimit(1);
  private engine?: FolderSync;
  private link?: { session: SandboxSession; closed: AbortSignal; place?: FolderPlace };
  private isStale = true;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly extra: ExtraFolder,
    private readonly shared: SharedFolder,
  ) {
    this.local = new TrackedFolder(extra.folder, () => this.schedule());
  }

  attach(session: SandboxSession): Disposable {
    const closing = new AbortController();
    this.link = { session, closed: closing.signal };
    this.schedule();
    return {
      dispose: async () => {
        this.link = undefined;
        closing.abort(new SandpiperError('unavailable', 'The connection has closed.'));
        clearTimeout(this.timer);
        this.timer = undefined;
        await this.inTurn(() => this.local.close());
      },
    };
  }

  /** Returns what did not travel, if a pass was needed. */
  update(task: Task, { always = false } = {}): Promise<SyncReport | undefined> {
    const describe = () => {
      const progress = this.engine?.status.progress;
      return `Copying ${this.extra.name}${progress ? `: ${describeTransfer(progress)}` : ''}`;
    };
    const updating = this.inTurn(async () => {
      const { link } = this;
      if (!link || !(always || this.isStale || this.local.isBlind)) return undefined;
      this.isStale = false;
      return this.copy(link, AbortSignal.any([task.signal, link.closed])).catch((error: unknown) => {
        this.isStale = true;
        throw error;
      });
    });
    return withProgress(task, describe, updating);
  }

  private schedule(): void {
    this.isStale = true;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      void this.sandbox.attempt(`copy ${this.extra.folder}`, () => this.update(unattended()));
    }, DELAY_MS);
  }

  private async copy(link: NonNullable<Mirror['link']>, signal: AbortSignal): Promise<SyncReport> {
    const { provider, ref } = this.sandbox;
    const { session } = link;
    const place = (link.place ??= await provider.placeFolder?.(
      ref,
      session.sandbox,
      this.extra.name,
      signal,
    ));
    if (!place) throw new SandpiperError('unsupported', `${provider.id} has no extra folders.`);
    const files: Files & { close?: () => void } =
      'files' in place ? place.files : session.filesAt(place.root);
    try {
      const { report, differs } = await this.pass(files, signal);
      if (!differs) return report;
      // After a rollback, or a write of the sandbox's own. Sync would keep such a difference.
      this.engine = undefined;
      await rm(this.stateFolder, { recursive: true, force: true });
      await empty(untrustedFiles(files, signal));
      return (await this.pass(files, signal)).report;
    } finally {
      files.close?.();
    }
  }

  private async pass(files: Files, signal: AbortSignal) {
    const engine = (this.engine ??= await this.open());
    engine.connect(files, { rewound: false, concurrent: false });
    try {
      const report = await engine.sync({ signal });
      if (report.halt?.side === 'local') throw new SandpiperError('unavailable', report.halt.message);
      return {
        report,
        differs: report.halt !== undefined || report.pending.length + engine.unsent().length > 0,
      };
    } finally {
      await engine.disconnect();
    }
  }

  private get stateFolder(): string {
    return path.join(this.sandbox.folder, 'extra-folders', this.extra.name);
  }

  private async open(): Promise<FolderSync> {
    const { extra, stateFolder, shared } = this;
    const { record, log } = this.sandbox;
    await mkdir(stateFolder, { recursive: true });
    return FolderSync.open({
      options: {
        folder: extra.folder,
        mode: 'push',
        watch: false,
        include: record.sync?.include,
        limits: record.sync?.limits,
      },
      ...{ stateFolder, shared, name: record.name, identity: record.identity, local: this.local.files },
      context: createFolderContext(extra.folder, log.write),
      onDidChange: () => undefined,
      onActivity: () => undefined,
      log: (line) => log.write(`${extra.name}: ${line}`),
    });
  }
}

async function empty(files: Files): Promise<void> {
  const entries = (await listSide(files, 'sandbox', [''], DEFAULT_LIMITS.maxFiles)).get('');
  if (!entries || isTrouble(entries)) return;
  await files.apply(
    entries.map(({ name, kind }): Change =>
      kind === 'folder'
        ? { op: 'rmdir', path: name, recursive: true }
        : { op: 'remove', path: name, guard: 'anything' },
    ),
  );
}
