// One connection to a sandbox, and when the next pass over it is due.
import { setTimeout as sleep } from 'node:timers/promises';
import { SandpiperError } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import { withTimer } from '../../sandbox/waiting';
import { wholeDatabases } from '../databases/whole-databases';
import { ChangeTracker, type ChangeTrackerSetup } from '../scan/change-tracker';
import { untrustedFiles } from '../scan/untrusted-files';
import { SIDES } from '../state/entries';
import { BackOff } from './retries';
import { rootIdentity } from './roots';

/** How long a call in flight may take to end once we are leaving. */
const GRACE_MS = 10_000;
/** Polling idles this many times as long as it works. */
const POLL_IDLE_FACTOR = 5;
/** After this many passes in a row that copied nothing, as under a flood of hints, each is followed by a delay. */
const MAX_EMPTY_PASSES = 8;
const EMPTY_PASS_DELAY_MS = 25;

export class SyncSession {
  readonly files: Record<Side, Files>;
  readonly trackers: Record<Side, ChangeTracker>;
  private readonly stopping = new AbortController();
  private readonly abandoning = new AbortController();
  private readonly polls = new BackOff(250, 4000);
  private readonly failures = new BackOff(500, 30_000);
  private pollAt = 0;
  private notBefore = 0;
  private emptyPasses = 0;

  constructor(
    local: Files,
    sandbox: Files,
    readonly concurrent: boolean,
    watching: Omit<ChangeTrackerSetup, 'files'>,
    isIgnoredInSandbox: (path: string) => boolean,
  ) {
    this.files = {
      local,
      sandbox: wholeDatabases(untrustedFiles(sandbox, this.abandoning.signal), isIgnoredInSandbox),
    };
    const tracker = (side: Side) => new ChangeTracker({ ...watching, files: this.files[side] });
    this.trackers = { local: tracker('local'), sandbox: tracker('sandbox') };
    if (watching.enabled) this.followLocalRoot(watching).catch(() => undefined);
  }

  get hasLostWatch(): boolean {
    return SIDES.some((side) => this.trackers[side].hasLostWatch);
  }

  get stopped(): AbortSignal {
    return this.stopping.signal;
  }

  get needsFullScan(): boolean {
    return SIDES.some((side) => this.trackers[side].needsFullScan);
  }

  /** When hints or polling next call for a pass, given that a retry does at `retryAt`. */
  dueAt(retryAt: number): number {
    const trackers = Object.values(this.trackers);
    const pollAt = trackers.some((tracker) => tracker.mustPoll) ? this.pollAt : Infinity;
    return Math.max(
      this.notBefore,
      trackers.some((tracker) => tracker.hasChanges) ? 0 : Math.min(pollAt, retryAt),
    );
  }

  sidesToPoll(): Side[] {
    return performance.now() >= this.pollAt ? SIDES.filter((side) => this.trackers[side].mustPoll) : [];
  }

  pollNow(): void {
    this.polls.reset();
    this.pollAt = 0;
  }

  /** Call this as a pass that polls begins, and the result as it ends. */
  startPoll(): (foundChanges: boolean) => void {
    const startedAt = performance.now();
    this.pollAt = Infinity;
    return (foundChanges) => {
      if (foundChanges) this.polls.reset();
      const now = performance.now();
      const idleMs = foundChanges ? 0 : (now - startedAt) * POLL_IDLE_FACTOR;
      this.pollAt = Math.min(this.pollAt, now + Math.max(this.polls.next(), idleMs));
    };
  }

  passSucceeded(copied: boolean): void {
    const now = performance.now();
    this.failures.reset();
    this.emptyPasses = copied ? 0 : this.emptyPasses + 1;
    this.notBefore = this.emptyPasses > MAX_EMPTY_PASSES ? now + EMPTY_PASS_DELAY_MS : 0;
    if (!copied) return;
    // One change tends to bring others, as when a watcher in the sandbox rebuilds after a save.
    this.polls.reset();
    this.pollAt = Math.min(this.pollAt, now + this.polls.next());
  }

  passFailed(): void {
    this.notBefore = performance.now() + this.failures.next();
  }

  /** Ends the pass in flight, and gives `finish` a little time before no call is waited for any more. */
  async close(finish: () => Promise<void>): Promise<void> {
    const closed = new SandpiperError(
      'unavailable',
      'Sync stopped, because the link to the sandbox was closed.',
    );
    this.stopping.abort(closed);
    for (const side of SIDES) this.trackers[side].close();
    const abandon = () => this.abandoning.abort(closed);
    await withTimer(GRACE_MS, abandon, finish()).finally(abandon);
  }

  /** A watch stays with the old folder when a disk is mounted over it, or when a folder above it is replaced. */
  private async followLocalRoot({ timing, onHint }: Pick<ChangeTrackerSetup, 'timing' | 'onHint'>) {
    const identify = () => rootIdentity(this.files.local).catch(() => undefined);
    let last = await identify();
    for (;;) {
      await sleep(timing.rootCheckMs, undefined, { signal: this.stopped, ref: false });
      const [before, now] = [last, (last = await identify())];
      if (now === before) continue;
      this.trackers.local.restart();
      this.failures.reset();
      this.notBefore = 0;
      onHint();
    }
  }
}
