// Judges the sandbox's deletions as one burst.
import type { Seen } from '../state/entries';
import type { Place, Step } from '../plan/plan';

const HALT_AT = 500;
const HALT_AT_LEAST = 5;
/** A copy whose original is deleted this soon afterwards was a move. */
const MOVE_MS = 5000;

export interface BurstAssessment {
  /** Files and links that would go, moves aside. */
  count: number;
  tooMany: boolean;
  /** When the burst will have been quiet for long enough. */
  dueAt: number;
  /** New files that may be moved ones. The count is not final while there are any. */
  unhashed: Place[];
}

export class DeletionBurst {
  private known = new Set<string>();
  private lastAt = -Infinity;
  /** What identifies each file that has lately come from the sandbox under a new name. */
  private arrivals: string[] = [];
  private lastArrivalAt = -Infinity;

  constructor(private readonly quietMs: number) {}

  arrived(seen: Seen): void {
    this.expireArrivals();
    this.arrivals.push(identityOf(seen) ?? '');
    this.lastArrivalAt = performance.now();
  }

  /** `removals` are all that are outstanding, and `additions` the new files that are free to come. */
  assess(removals: readonly Step[], additions: readonly Step[], synced: number): BurstAssessment {
    this.expireArrivals();
    if (removals.some(({ path }) => !this.known.has(path))) this.lastAt = performance.now();
    if (removals.length === 0 && this.known.size > 0) this.arrivals = [];
    this.known = new Set(removals.map(({ path }) => path));
    const dueAt = this.lastAt + this.quietMs;
    const targets = removals.flatMap((step) =>
      step.op === 'remove' && step.target.kind !== 'folder' ? [step.target] : [],
    );
    if (targets.length === 0) return { count: 0, tooMany: false, dueAt, unhashed: [] };

    const sizes = new Set(targets.map((seen) => (seen.kind === 'file' ? seen.size : -1)));
    const unhashed: Place[] = [];
    const moved = new Map<string | undefined, number>();
    const add = (identity: string | undefined) => moved.set(identity, (moved.get(identity) ?? 0) + 1);
    this.arrivals.forEach(add);
    for (const step of additions) {
      if (step.op !== 'copy') continue;
      const { source, path } = step;
      if (identityOf(source) !== undefined) add(identityOf(source));
      else if (source.kind === 'file' && sizes.has(source.size)) unhashed.push({ path, side: 'sandbox' });
    }
    const count = targets.filter((seen) => {
      const copies = moved.get(identityOf(seen)) ?? 0;
      moved.set(identityOf(seen), copies - 1);
      return copies <= 0;
    }).length;
    const tooMany =
      count >= HALT_AT || (count >= HALT_AT_LEAST && count > (synced - this.arrivals.length) / 2);
    return { count, tooMany, dueAt, unhashed };
  }

  private expireArrivals(): void {
    if (this.known.size === 0 && performance.now() > this.lastArrivalAt + MOVE_MS) this.arrivals = [];
  }
}

function identityOf(seen: Seen): string | undefined {
  if (seen.kind === 'link') return `link:${seen.target}`;
  return seen.kind === 'file' ? seen.hash : undefined;
}
