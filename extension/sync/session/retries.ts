import type { UnresolvedPaths } from './unresolved-paths';

/** A wait that doubles for as long as it is asked for. */
export class BackOff {
  private waitMs: number;

  constructor(
    private readonly firstMs: number,
    private readonly longestMs: number,
  ) {
    this.waitMs = firstMs;
  }

  next(): number {
    const { waitMs } = this;
    this.waitMs = Math.min(waitMs * 2, this.longestMs);
    return waitMs;
  }

  reset(): void {
    this.waitMs = this.firstMs;
  }
}

/** When to look again at what a pass had to leave. */
export class Retries {
  dueAt = Infinity;
  /** Something is only waiting for its time, so a caller who wants everything synced should wait too. */
  isSettling = false;
  private readonly soon = { backOff: new BackOff(15, 1000), at: Infinity };
  private readonly whileBusy = { backOff: new BackOff(250, 4000), at: Infinity };
  private readonly later = { backOff: new BackOff(1000, 60_000), at: Infinity };

  schedule(settledAt: number, unresolved: UnresolvedPaths): void {
    const now = performance.now();
    const isWaiting = unresolved.of('waiting').length > 0;
    const needs = [
      [
        this.soon,
        unresolved.of('unsteady').length > 0 || unresolved.of('waiting').some(({ timed }) => !timed),
      ],
      [this.whileBusy, unresolved.of('busy').length > 0],
      [this.later, unresolved.of('failed').length > 0],
    ] as const;
    for (const [retry, needed] of needs) {
      if (!needed) retry.backOff.reset();
      if (!needed) retry.at = Infinity;
      else if (retry.at === Infinity || retry.at <= now) retry.at = now + retry.backOff.next();
    }
    this.dueAt = Math.min(settledAt, this.soon.at, this.whileBusy.at, this.later.at);
    this.isSettling = isWaiting || settledAt < Infinity;
  }
}
