// One connection to a sandbox, and when the next pass over it is due.
import { SandpiperError } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import { SIDES } from '../state/entries';
import { Lookout, type LookoutSetup } from '../scan/change-tracker';
import { BackOff } from './retries';
import { untrustedFiles } from '../scan/untrusted-files';

/** How long a call in flight may take to end once we are leaving. */
const GRACE_MS = 10_000;
/** Polling rests this many times as long as it works. */
const POLL_REST = 5;
/** After this many passes in a row that copied nothing, as under a flood of hints, each is followed by a rest. */
const FRUITLESS_PASSES = 8;
const FRUITLESS_REST_MS = 25;

export class Link {
  readonly files: Record<Side, Files>;
  readonly lookouts: Record<Side, Lookout>;
  private readonly stopping = new AbortController();
  private readonly abandoning = new AbortController();
  private readonly polls = new BackOff(250, 4000);
  private readonly failures = new BackOff(500, 30_000);
  private pollAt = 0;
  private notBefore = 0;
  private fruitless = 0;

  constructor(
    local: Files,
    sandbox: Files,
    readonly concurrent: boolean,
    watching: Omit<LookoutSetup, 'files'>,
  ) {
    this.files = { local, sandbox: untrustedFiles(sandbox, this.abandoning.signal) };
    const lookout = (side: Side) => new Lookout({ ...watching, files: this.files[side] });
    this.lookouts = { local: lookout('local'), sandbox: lookout('sandbox') };
  }

  get stopped(): AbortSignal {
    return this.stopping.signal;
  }

  get isBlind(): boolean {
    return SIDES.some((side) => this.lookouts[side].isBlind);
  }

  /** When hints or polling next call for a pass, given that a retry does at `retryAt`. */
  dueAt(retryAt: number): number {
    const lookouts = Object.values(this.lookouts);
    const pollAt = lookouts.some((lookout) => lookout.mustPoll) ? this.pollAt : Infinity;
    return Math.max(
      this.notBefore,
      lookouts.some((lookout) => lookout.hasNews) ? 0 : Math.min(pollAt, retryAt),
    );
  }

  sidesToPoll(): Side[] {
    return performance.now() >= this.pollAt ? SIDES.filter((side) => this.lookouts[side].mustPoll) : [];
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
      const restMs = foundChanges ? 0 : (now - startedAt) * POLL_REST;
      this.pollAt = Math.min(this.pollAt, now + Math.max(this.polls.next(), restMs));
    };
  }

  passSucceeded(copied: boolean): void {
    const now = performance.now();
    this.failures.reset();
    this.fruitless = copied ? 0 : this.fruitless + 1;
    this.notBefore = this.fruitless > FRUITLESS_PASSES ? now + FRUITLESS_REST_MS : 0;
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
    for (const side of SIDES) this.lookouts[side].close();
    const timer = setTimeout(() => this.abandoning.abort(closed), GRACE_MS);
    try {
      await finish();
    } finally {
      clearTimeout(timer);
      this.abandoning.abort(closed);
    }
  }
}
