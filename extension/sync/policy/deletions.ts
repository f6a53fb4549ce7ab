// Judges the sandbox's deletions: those that are outstanding, together with those of the last few minutes.
import type { Place, Step } from '../plan/plan';
import type { AgreedState } from '../state/agreed-state';
import type { Seen } from '../state/entries';
import type { SyncTiming } from './limits';

const HALT_AT = 500;
const HALT_AT_LEAST = 3;
/** A copy whose original is deleted this soon afterwards was a move. */
const MOVE_MS = 5000;

export interface DeletionAssessment {
  /** Files and links that would go, moves aside. */
  count: number;
  /** How many of the user's files went shortly before. */
  earlier: number;
  tooMany: boolean;
  /** When the sandbox will have deleted nothing for long enough. */
  dueAt: number;
  /** New files that may be moved ones. The assessment is not final while there are any. */
  unhashed: Place[];
}

type Named = { path: string; content: string | undefined };

export class Deletions {
  private known = new Set<string>();
  private lastAt = -Infinity;
  /** The files that have lately come from the sandbox under a new name. */
  private arrivals: Named[] = [];
  private lastArrivalAt = -Infinity;
  /** As of the last assessment: the user's files that would go, and the new names of those that were moved. */
  private losses = new Set<string>();
  private moves = new Map<string, string>();

  constructor(
    private readonly state: AgreedState,
    private readonly timing: SyncTiming,
  ) {}

  /** `removals` are all that are outstanding, and `additions` the new files that are free to come. */
  assess(removals: readonly Step[], additions: readonly Step[]): DeletionAssessment {
    this.expireArrivals();
    if (removals.some(({ path }) => !this.known.has(path))) this.lastAt = performance.now();
    if (removals.length === 0 && this.known.size > 0) this.arrivals = [];
    this.known = new Set(removals.map(({ path }) => path));
    const dueAt = this.lastAt + this.timing.quietMs;
    const doomed = removals.flatMap((step) =>
      step.op === 'remove' && step.target.kind !== 'folder' ? [{ path: step.path, seen: step.target }] : [],
    );
    this.losses = new Set();
    this.moves = new Map();
    if (doomed.length === 0) return { count: 0, earlier: 0, tooMany: false, dueAt, unhashed: [] };

    const sizes = new Set(doomed.map(({ seen }) => (seen.kind === 'file' ? seen.size : -1)));
    const unhashed: Place[] = [];
    const newNames = new Map<string | undefined, string[]>();
    const offer = ({ path, content }: Named) =>
      newNames.get(content)?.push(path) ?? newNames.set(content, [path]);
    this.arrivals.forEach(offer);
    for (const step of additions) {
      if (step.op !== 'copy') continue;
      const { source, path } = step;
      if (contentOf(source) !== undefined) offer({ path, content: contentOf(source) });
      else if (source.kind === 'file' && sizes.has(source.size)) unhashed.push({ path, side: 'sandbox' });
    }
    let count = 0;
    for (const { path, seen } of doomed) {
      const newName = newNames.get(contentOf(seen))?.pop();
      if (newName === undefined) count++;
      if (this.state.generated.has(path)) continue;
      if (newName === undefined) this.losses.add(path);
      else this.moves.set(path, newName);
    }
    const earlier = this.recentlyDeleted();
    const tooMany = this.losses.size > 0 && this.areTooMany([...this.losses], earlier);
    return { count, earlier: earlier.length, tooMany, dueAt, unhashed };
  }

  /** The user has agreed to all of them, so the count starts anew. */
  accept(): void {
    this.losses.clear();
    this.state.deleted.clear();
    this.state.touch();
  }

  /** Call this with the steps that have just been taken on the local side. */
  record(steps: readonly Step[]): void {
    const { state } = this;
    this.expireArrivals();
    const gone = new Map(this.recentlyDeleted().map((path) => [state.deleted.get(path)?.content, path]));
    for (const step of steps) {
      const { path } = step;
      if (step.op === 'remove' && this.losses.has(path)) {
        state.deleted.set(path, { at: Date.now(), content: contentOf(step.target) ?? '' });
      } else if (step.op === 'copy' && !step.target) {
        const content = contentOf(step.source);
        this.arrivals.push({ path, content });
        this.lastArrivalAt = performance.now();
        // A file of the user's that comes back, under any name, is still theirs.
        if (!state.deleted.delete(path) && !state.deleted.delete(gone.get(content) ?? ''))
          state.generated.add(path);
      }
    }
    for (const [from, to] of this.moves) if (!state.entries.get(from)) state.generated.delete(to);
  }

  private recentlyDeleted(): string[] {
    const { deleted } = this.state;
    for (const [path, { at }] of deleted)
      if (Date.now() - at >= this.timing.deletionsMs) deleted.delete(path);
    return [...deleted.keys()].filter((path) => !this.state.entries.get(path));
  }

  /** `rm -rf *` spares dotfiles, however many there are, so what `*` matches is judged by itself too. */
  private areTooMany(outstanding: string[], earlier: string[]): boolean {
    if (outstanding.length + earlier.length >= HALT_AT) return true;
    return [() => true, (path: string) => !path.startsWith('.')].some((isAmong) => {
      const deleted = [...outstanding, ...earlier].filter(isAmong).length;
      if (deleted < HALT_AT_LEAST) return false;
      let before = earlier.filter(isAmong).length;
      for (const [path, { version }] of this.state.entries.below()) {
        const isUsers = version.kind !== 'folder' && isAmong(path) && !this.state.generated.has(path);
        if (isUsers && ++before >= 2 * deleted) return false;
      }
      return true;
    });
  }

  private expireArrivals(): void {
    if (this.known.size === 0 && performance.now() > this.lastArrivalAt + MOVE_MS) this.arrivals = [];
  }
}

function contentOf(seen: Seen): string | undefined {
  if (seen.kind === 'link') return `link:${seen.target}`;
  return seen.kind === 'file' ? seen.hash : undefined;
}
