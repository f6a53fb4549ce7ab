// The sync of one sandbox with one local folder, as the service sees it. One thing happens at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf, SandpiperError } from '../sandbox/errors';
import type { Files } from '../sandbox/files';
import type {
  Decision,
  HaltAnswer,
  PendingChange,
  SandboxOnly,
  Side,
  SkippedPath,
  SyncOptions,
  SyncReport,
  SyncStatus,
} from '../sandbox/sync';
import { printable } from '../sandbox/text';
import { AgreedState } from './agreed-state';
import { Committer } from './committer';
import { Choice, readVersion } from './decisions';
import { SIDES } from './entries';
import { DEFAULT_LIMITS, DEFAULT_TIMING, type SyncTiming } from './limits';
import { Link } from './link';
import type { Step } from './plan';
import { Reconciler, type PassRequest } from './reconciler';
import { distrustUnflushed } from './recovery';
import type { SharedFolder } from './shared-folder';
import { undo } from './undo';

/** How long a caller is kept waiting for a sandbox that goes on deleting, or a file that goes on changing. */
const PATIENCE_MS = 15_000;
const UNSTEADY_ATTEMPTS = 4;
const PROGRESS_MS = 200;

export interface FolderSyncSetup {
  options: SyncOptions;
  /** The agreed state is bound to it. */
  identity: string;
  /** Private to this sandbox. It exists. */
  stateFolder: string;
  local: Files;
  shared: SharedFolder;
  trackedFiles: () => Promise<string[]>;
  /** The status changed. */
  onDidChange: () => void;
  /** Something was copied or removed. */
  onActivity: () => void;
  log: (line: string) => void;
  timing?: Partial<SyncTiming>;
}

type Request = Pick<PassRequest, 'everything' | 'insist' | 'answer' | 'decide'> & { signal?: AbortSignal };

export class FolderSync {
  private readonly exclusively = pLimit(1);
  private readonly reconciler: Reconciler;
  private readonly committer: Committer;
  private link: Link | undefined;
  private closing: Promise<void> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private isPassQueued = false;
  /** A pass is copying, or is finding out what happened while we could not see. */
  private isBusy = false;
  private error: string | undefined;
  private progress: SyncStatus['progress'];
  private progressAt = 0;
  private announced = '';
  private readonly totals = { local: 0, sandbox: 0 };
  private readonly listeners = new Set<(step: Step) => void>();

  private constructor(
    private readonly setup: FolderSyncSetup,
    { state, ...stored }: Awaited<ReturnType<typeof AgreedState.open>>,
  ) {
    const timing = { ...DEFAULT_TIMING, ...setup.timing };
    const onDone = (step: Step) => {
      this.totals[step.to]++;
      for (const listener of this.listeners) listener(step);
    };
    const onProgress = (progress: { done: number; total: number }) => this.showProgress(progress);
    this.reconciler = new Reconciler(
      { ...setup, limits: this.limits, timing, onDone, onProgress },
      state,
      stored,
    );
    this.committer = new Committer(this.reconciler, this.exclusively, timing.commitMs, setup.log);
  }

  static async open(setup: FolderSyncSetup): Promise<FolderSync> {
    return new FolderSync(setup, await AgreedState.open(setup.stateFolder, setup.identity));
  }

  get status(): SyncStatus {
    const { findings, halt, retries } = this.reconciler;
    const { link, progress } = this;
    const [failed] = findings.of('failed');
    const error = this.error ?? (failed && `"${printable(failed.path)}" ${failed.reason}.`);
    const conflicts = findings.pending.filter(({ kind }) => kind === 'conflict').length;
    const isUnfinished = link?.isBlind || retries.isSettling || findings.of('unsteady').length > 0;
    let phase: SyncStatus['phase'] = 'idle';
    if (!link) phase = 'offline';
    else if (halt && !this.error) phase = 'halted';
    else if (error && !progress) phase = 'failed';
    else if (this.isBusy) phase = 'syncing';
    else if (isUnfinished) phase = this.setup.options.watch ? 'syncing' : 'offline';
    return {
      phase,
      ...(progress && { progress }),
      ...(halt && { halt }),
      ...(phase === 'failed' && { error }),
      conflicts,
      held: findings.pending.length - conflicts,
      skipped: findings.skipped.length,
      revision: findings.revision,
    };
  }

  /** `rewound`: the sandbox crashed, resumed or rolled back since it was last connected. */
  connect(sandbox: Files, { rewound, concurrent }: { rewound: boolean; concurrent: boolean }): void {
    const { local, options, log } = this.setup;
    const { state, mirrors } = this.reconciler;
    const closed = this.link ? this.disconnect() : this.closing;
    const onHint = () => this.schedule();
    this.link = new Link(local, sandbox, concurrent, { enabled: options.watch, onHint, log });
    this.error = undefined;
    if (rewound) {
      const rewind = () => {
        try {
          state.rewind();
        } catch (error) {
          log(`The state of sync could not be stored: ${messageOf(error)}`);
        }
        distrustUnflushed(state, mirrors.sandbox);
      };
      // A pass over the old link may still be ending, and must not be the one that answers the doubt.
      if (this.exclusively.activeCount + this.exclusively.pendingCount === 0) rewind();
      else void this.exclusively(rewind);
    }
    this.closing = closed;
    this.schedule();
  }

  disconnect(): Promise<void> {
    const { link } = this;
    if (!link) return this.closing;
    this.link = undefined;
    clearTimeout(this.timer);
    this.closing = link.close(async () => {
      await this.committer.attempt(link);
      this.reconciler.state.close();
    });
    this.announce();
    return this.closing;
  }

  /** One full pass that starts after the call. It waits for deletions to settle, and commits. */
  async sync(request: { answer?: HaltAnswer; signal?: AbortSignal } = {}): Promise<SyncReport> {
    const link = this.connected();
    const report = await this.passUntilSettled(link, request);
    await this.committer.now(link);
    return report;
  }

  /** As `sync`, without waiting for a commit. Hints come late, so only listing both sides is sure to be right. */
  async settle(): Promise<SyncReport> {
    return this.passUntilSettled(this.connected(), {});
  }

  poke(): void {
    this.link?.pollNow();
    this.schedule();
  }

  pending(): PendingChange[] {
    return this.reconciler.findings.pending;
  }

  skipped(): SkippedPath[] {
    return this.reconciler.findings.skipped;
  }

  sandboxOnly(): SandboxOnly {
    return this.reconciler.findings.sandboxOnly();
  }

  /** Accepting keeps `sandbox`, and rejecting keeps `local`. The path "" stands for everything. */
  async decide(keep: Side, decisions: Decision[]): Promise<string[]> {
    const link = this.connected();
    const { findings } = this.reconciler;
    const choice = new Choice(keep, decisions, findings.pending);
    if (choice.paths.length === 0) return [];
    if (keep === 'sandbox') this.refuseIfPushing();
    for (let waitMs = 15; ; waitMs *= 2) {
      await this.pass(link, { everything: [], insist: true, decide: () => choice.winners(findings) });
      const { halt } = this.reconciler;
      if (halt?.reason === 'missing-root') throw new SandpiperError('refused', halt.message);
      const obstacle = choice.obstacle(findings);
      if (!obstacle) break;
      if (!obstacle.passing || waitMs > 2000) throw obstacle.error;
      await sleep(waitMs);
    }
    await this.committer.now(link);
    return choice.paths;
  }

  async readVersion(path: string, side: Side, version: string): Promise<Uint8Array> {
    if (side === 'local') return readVersion(this.setup.local, path, side, version);
    const { files, concurrent } = this.connected();
    const read = () => readVersion(files.sandbox, path, side, version);
    return concurrent ? read() : this.exclusively(read);
  }

  /** The restored files are local edits like any other, and reach the sandbox with the next pass. */
  async undo(paths?: string[]): Promise<string[]> {
    const { local, shared, log } = this.setup;
    const isBySync = (path: string, stamp: string) => {
      const agreed = this.reconciler.state.entries.get(path);
      return shared.written.get(path) === stamp || (agreed?.bySync === true && agreed.local === stamp);
    };
    // Were the pass that is being undone forgotten in a kill, it would be made again.
    if (this.link) await this.committer.attempt(this.link);
    const { maxTrashBytes } = this.limits;
    return this.exclusively(() =>
      shared.inTurn(log, (trash) => undo(paths, { local, trash, maxTrashBytes, isBySync })),
    );
  }

  /** Brings back the ignored files that match, and returns those that came. The others are pending. */
  async keep(patterns: string[]): Promise<string[]> {
    const link = this.connected();
    this.refuseIfPushing();
    const { reconciler } = this;
    const came: string[] = [];
    const listener = (step: Step) => {
      if (step.op === 'copy' && step.to === 'local' && step.source.exclusion === 'kept') came.push(step.path);
    };
    this.listeners.add(listener);
    try {
      await this.exclusively(() => reconciler.setKept([...new Set([...reconciler.state.kept, ...patterns])]));
      await this.passUntilSettled(link, {});
      await this.committer.now(link);
    } finally {
      this.listeners.delete(listener);
    }
    return came.sort();
  }

  private get limits() {
    return { ...DEFAULT_LIMITS, ...this.setup.options.limits };
  }

  private connected(): Link {
    if (this.link) return this.link;
    throw new SandpiperError(
      'unavailable',
      'The sandbox is not connected, so nothing can be synced. Resume it first.',
    );
  }

  private refuseIfPushing(): void {
    if (this.setup.options.mode !== 'push') return;
    throw new SandpiperError(
      'refused',
      'Nothing comes back from a sandbox in push mode. Export its files instead.',
    );
  }

  private async passUntilSettled(
    link: Link,
    { answer, signal }: Pick<Request, 'answer' | 'signal'>,
  ): Promise<SyncReport> {
    const { findings, retries } = this.reconciler;
    const before = { ...this.totals };
    await this.pass(link, { everything: SIDES, insist: true, answer, signal });
    const deadline = performance.now() + PATIENCE_MS;
    for (let attempts = 0; retries.dueAt < deadline && this.reconciler.halt?.reason !== 'missing-root';) {
      if (!retries.isSettling && (findings.of('unsteady').length === 0 || ++attempts > UNSTEADY_ATTEMPTS))
        break;
      await sleep(Math.max(Math.ceil(retries.dueAt - performance.now()), 0) + 1);
      // An answer stands for what had to wait a moment, and not for deletions that came after it.
      await this.pass(link, { everything: [], insist: true, signal });
    }
    const { halt } = this.reconciler;
    return {
      toSandbox: this.totals.sandbox - before.sandbox,
      toLocal: this.totals.local - before.local,
      pending: findings.pending,
      skipped: findings.skipped,
      failed: findings.listed('failed', 'unsteady', 'waiting'),
      ...(halt && { halt }),
    };
  }

  private pass(link: Link, request: Request | (() => Request)): Promise<void> {
    return this.exclusively(async () => {
      const { signal: own, ...rest } = typeof request === 'function' ? request() : request;
      const signal = own ? AbortSignal.any([own, link.stopped]) : link.stopped;
      signal.throwIfAborted();
      const before = this.totals.local + this.totals.sandbox;
      const endPoll = rest.everything.length > 0 ? link.startPoll() : undefined;
      this.isBusy = link.isBlind;
      this.announce();
      try {
        await this.reconciler.run({ ...rest, signal, files: link.files, lookouts: link.lookouts });
        this.error = undefined;
        link.passEnded(this.reconciler.halt?.reason !== 'missing-root');
      } catch (error) {
        if (!signal.aborted && !rest.decide) {
          if (this.error !== messageOf(error)) this.setup.log(`Sync failed: ${messageOf(error)}`);
          this.error = messageOf(error);
          link.passEnded(false);
        }
        throw error;
      } finally {
        const copied = this.totals.local + this.totals.sandbox > before;
        endPoll?.(copied);
        if (copied) link.pollSoon();
        if (copied) this.setup.onActivity();
        this.isBusy = false;
        this.progress = undefined;
        this.committer.later(link);
        this.schedule();
      }
    });
  }

  /** Arranges the next pass that nobody asked for. */
  private schedule(): void {
    const { link } = this;
    this.announce();
    if (!link || !this.setup.options.watch || this.isPassQueued) return;
    clearTimeout(this.timer);
    const waitMs = link.dueAt(this.reconciler.retries.dueAt) - performance.now();
    if (waitMs > 0) {
      if (waitMs < Infinity) this.timer = setTimeout(() => this.schedule(), Math.ceil(waitMs));
      return;
    }
    this.isPassQueued = true;
    setImmediate(() => {
      this.pass(link, () => ({ everything: link.sidesToPoll() }))
        // The status tells of a failure.
        .catch(() => {})
        .finally(() => {
          this.isPassQueued = false;
          this.schedule();
        });
    });
  }

  private showProgress(progress: { done: number; total: number }): void {
    const now = performance.now();
    if (progress.done === 0) {
      this.isBusy = true;
    } else if (now > this.progressAt + PROGRESS_MS) {
      this.progress = progress;
      this.setup.onActivity();
    } else {
      return;
    }
    this.progressAt = now;
    this.announce();
  }

  private announce(): void {
    const text = JSON.stringify(this.status);
    if (text === this.announced) return;
    this.announced = text;
    this.setup.onDidChange();
  }
}
