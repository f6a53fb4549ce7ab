// Runs passes one at a time, when asked and when they are due, and says how things stand.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf } from '../../sandbox/errors';
import { stopsEverything, type SyncReport, type SyncStatus } from '../../sandbox/sync';
import type { Transfer } from '../../sandbox/text';
import { printable } from '../../sandbox/text';
import type { Step } from '../plan/plan';
import type { AgreedState, StoredExtras } from '../state/agreed-state';
import { SIDES } from '../state/entries';
import { Committer } from './committer';
import type { PassRequest, ReconcilerSetup } from './pass';
import { Reconciler } from './reconciler';
import type { SyncSession } from './sync-session';

/** How long a caller is kept waiting for a sandbox that goes on deleting, or a file that goes on changing. */
const MAX_SETTLE_WAIT_MS = 15_000;
const UNSTEADY_ATTEMPTS = 4;
const PROGRESS_MS = 200;

export interface RunnerSetup extends Omit<ReconcilerSetup, 'onDone' | 'onProgress'> {
  onDidChange: () => void;
  onActivity: () => void;
}

/** Without `everything`, it lists in full the sides that are due to be polled. */
type Request = Partial<Omit<PassRequest, 'files' | 'trackers'>>;

export class Runner {
  readonly exclusively = pLimit(1);
  readonly reconciler: Reconciler;
  readonly committer: Committer;
  /** Each is told of every step that was taken. */
  readonly listeners = new Set<(step: Step) => void>();
  private current: SyncSession | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isPassQueued = false;
  /** A pass is copying, or is finding out what happened while we could not see. */
  private isBusy = false;
  private error: string | undefined;
  private progress: SyncStatus['progress'];
  private progressAt = 0;
  private announced = '';
  private readonly totals = { local: 0, sandbox: 0 };

  constructor(
    private readonly setup: RunnerSetup,
    state: AgreedState,
    stored: StoredExtras | undefined,
  ) {
    const onDone = (step: Step) => {
      this.totals[step.to]++;
      for (const listener of this.listeners) listener(step);
    };
    const onProgress = (progress: Transfer) => this.showProgress(progress);
    this.reconciler = new Reconciler({ ...setup, onDone, onProgress }, state, stored);
    this.committer = new Committer(this.reconciler, this.exclusively, setup.timing.commitMs, setup.log);
  }

  get session(): SyncSession | undefined {
    return this.current;
  }

  get status(): SyncStatus {
    const { unresolved, halt, isUnfinished } = this.reconciler;
    const { session, progress } = this;
    const [failed] = unresolved.of('failed', 'busy');
    const error = this.error ?? (failed && `"${printable(failed.path)}" ${failed.reason}.`);
    const conflicts = unresolved.pending.filter(({ kind }) => kind === 'conflict').length;
    let phase: SyncStatus['phase'] = 'idle';
    if (!session) phase = this.isBusy ? 'syncing' : 'offline';
    else if (halt && !this.error) phase = 'halted';
    else if (error && !progress) phase = 'failed';
    else if (this.isBusy) phase = 'syncing';
    else if (session.needsFullScan || isUnfinished) phase = this.setup.options.watch ? 'syncing' : 'offline';
    return {
      phase,
      ...(progress && { progress }),
      ...(halt && { halt }),
      ...(phase === 'failed' && { error }),
      conflicts,
      held: unresolved.pending.length - conflicts,
      skipped: unresolved.skipped.length,
      differing: unresolved.listed('one-way').length,
      polling: session?.hasLostWatch ?? false,
      revision: unresolved.revision,
    };
  }

  use(session: SyncSession | undefined): void {
    this.current = session;
    this.error = undefined;
    clearTimeout(this.timer);
    this.schedule();
  }

  /** A full pass, and then as many narrow ones as it takes for what it found to settle. */
  async passUntilSettled(
    session: SyncSession,
    { answer, signal, everything = SIDES }: Pick<Request, 'answer' | 'signal' | 'everything'>,
  ): Promise<SyncReport> {
    const { reconciler } = this;
    const { unresolved, retries } = reconciler;
    const before = { ...this.totals };
    await this.pass(session, { everything, retryNow: true, answer, signal });
    const deadline = performance.now() + MAX_SETTLE_WAIT_MS;
    let attempts = 0;
    while (reconciler.isUnfinished && retries.dueAt < deadline && !stopsEverything(reconciler.halt)) {
      if (!retries.isSettling && ++attempts > UNSTEADY_ATTEMPTS) break;
      await sleep(Math.max(Math.ceil(retries.dueAt - performance.now()), 0) + 1);
      await this.pass(session, { everything: [], retryNow: true, signal });
    }
    const { halt } = reconciler;
    return {
      toSandbox: this.totals.sandbox - before.sandbox,
      toLocal: this.totals.local - before.local,
      pending: unresolved.pending,
      skipped: unresolved.skipped,
      failed: unresolved.listed('failed', 'busy', 'unsteady', 'waiting'),
      ...(halt && { halt }),
    };
  }

  pass(session: SyncSession, request: Request): Promise<void> {
    return this.exclusively(async () => {
      const { files, trackers, stopped } = session;
      const signal = request.signal ? AbortSignal.any([request.signal, stopped]) : stopped;
      signal.throwIfAborted();
      const everything = request.everything ?? session.sidesToPoll();
      const before = this.totals.local + this.totals.sandbox;
      const copied = () => this.totals.local + this.totals.sandbox > before;
      const endPoll = everything.length > 0 ? session.startPoll() : undefined;
      this.isBusy = session.needsFullScan;
      this.announce();
      try {
        await this.reconciler.run({ ...request, everything, signal, files, trackers });
        this.error = undefined;
        if (stopsEverything(this.reconciler.halt)) session.passFailed();
        else session.passSucceeded(copied());
      } catch (error) {
        if (!signal.aborted && !request.decision) {
          if (this.error !== messageOf(error)) this.setup.log(`Sync failed: ${messageOf(error)}`);
          this.error = messageOf(error);
          session.passFailed();
        }
        throw error;
      } finally {
        endPoll?.(copied());
        if (copied()) this.setup.onActivity();
        this.isBusy = false;
        this.progress = undefined;
        this.committer.later(session);
        this.schedule();
      }
    });
  }

  /** Arranges the next pass that nobody asked for. */
  schedule(): void {
    const { session } = this;
    this.announce();
    if (!session || !this.setup.options.watch || this.isPassQueued) return;
    clearTimeout(this.timer);
    const waitMs = session.dueAt(this.reconciler.retries.dueAt) - performance.now();
    if (waitMs > 0) {
      if (waitMs < Infinity) this.timer = setTimeout(() => this.schedule(), Math.ceil(waitMs));
      return;
    }
    this.isPassQueued = true;
    setImmediate(() => {
      this.pass(session, {})
        // The status tells of a failure.
        .catch(() => {})
        .finally(() => {
          this.isPassQueued = false;
          this.schedule();
        });
    });
  }

  private showProgress(progress: Transfer): void {
    const now = performance.now();
    if (progress.done === 0 && !progress.bytes) {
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
