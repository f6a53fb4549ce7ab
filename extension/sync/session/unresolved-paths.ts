// What passes have found and could not settle, kept by folder so that a narrow pass renews only its part.
import { ancestorsOf, nameOf, parentOf } from '../../sandbox/paths';
import type { PendingChange, SandboxOnly, Side, SkippedPath } from '../../sandbox/sync';
import type { Place, Plan, Step } from '../plan/plan';
import type { ScanSnapshot } from '../scan/snapshot';
import type { Summary } from '../state/agreed-state';
import {
  finishHash,
  kindOf,
  lacksHash,
  otherSide,
  seenText,
  SIDES,
  startHash,
  type Seen,
  type BlockReason,
} from '../state/entries';

/** `side` is where the version that did not travel is. */
export type UnresolvedPath = Place &
  Omit<BlockReason, 'kind'> & {
    kind: BlockReason['kind'] | 'conflict';
    pending?: PendingChange;
    /** A held folder that is listed by way of what it holds. */
    implied?: boolean;
  };

type ScanSnapshots = Record<Side, ScanSnapshot>;

/** One side's half of a pending change's version. */
export function digestOf(seen: Seen | undefined): string {
  const text = seen?.kind === 'opaque' ? 'opaque' : seenText(seen);
  return finishHash(startHash().update(text)).slice(0, 22);
}

export function halfOf(version: string, side: Side): string | undefined {
  return version.split('.')[SIDES.indexOf(side)];
}

export function unresolvedPathsOf(plan: Plan, withheld: ReadonlyMap<Step, BlockReason>): UnresolvedPath[] {
  const byPath = new Map<string, UnresolvedPath>();
  const aboveOthers = new Set<string>();
  for (const [{ path }] of withheld) for (const folder of ancestorsOf(path)) aboveOthers.add(folder);
  for (const [step, blockReason] of withheld) {
    const { path } = step;
    const isFolder = step.op === 'mkdir' || (step.op === 'remove' && step.target.kind === 'folder');
    const implied =
      isFolder && aboveOthers.has(path) && blockReason.kind !== 'skipped' && blockReason.kind !== 'failed';
    if (!implied || !byPath.has(path))
      byPath.set(path, { path, side: otherSide(step.to), ...blockReason, implied });
  }
  const reason = 'It was changed both here and in the sandbox';
  const conflicts = plan.conflicts.map((path): UnresolvedPath => ({
    path,
    side: 'sandbox',
    kind: 'conflict',
    reason,
  }));
  return [...byPath.values(), ...conflicts, ...plan.blockReasons];
}

function isPending(item: UnresolvedPath): item is UnresolvedPath & { kind: 'held' | 'conflict' } {
  return (item.kind === 'held' || item.kind === 'conflict') && !item.implied;
}

/** A pending change is named by its content, so both sides of it must be hashed. */
export function unhashedIn(unresolved: UnresolvedPath[], snapshots: ScanSnapshots): Place[] {
  return unresolved
    .filter(isPending)
    .flatMap(({ path }) =>
      SIDES.filter((side) => lacksHash(snapshots[side].entries.get(path))).map((side) => ({ path, side })),
    );
}

function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

export class UnresolvedPaths {
  private readonly byScope = new Map<string, UnresolvedPath[]>();
  private sorted: UnresolvedPath[] = [];
  private sandboxOnlyCache: SandboxOnly | undefined;
  pending: PendingChange[];
  skipped: SkippedPath[];
  revision = 0;

  /** `stored` stands in until a pass has ended. */
  constructor(
    private readonly snapshots: ScanSnapshots,
    stored: Summary | undefined,
  ) {
    this.pending = stored?.pending ?? [];
    this.skipped = stored?.skipped ?? [];
    this.sandboxOnlyCache = stored?.sandboxOnly;
  }

  /** The nearest folder that both sides have. Whatever lies below it on one side only is planned with it. */
  scopeOf(folder: string): string {
    let scope = folder;
    while (scope !== '' && !SIDES.every((side) => this.snapshots[side].isListed(scope)))
      scope = parentOf(scope);
    return scope;
  }

  of(...kinds: UnresolvedPath['kind'][]): UnresolvedPath[] {
    return this.sorted.filter(({ kind }) => kinds.includes(kind));
  }

  renew(scopes: ReadonlySet<string>, unresolved: UnresolvedPath[]): void {
    this.sandboxOnlyCache = undefined;
    let changed = unresolved.length > 0 || this.byScope.size === 0;
    for (const scope of this.byScope.keys()) {
      if (scopes.has(scope) || this.scopeOf(scope) !== scope) changed = this.byScope.delete(scope);
    }
    if (!changed) return;
    for (const item of unresolved) {
      if (isPending(item)) item.pending = this.describe(item);
      const scope = this.scopeOf(parentOf(item.path));
      const list = this.byScope.get(scope);
      if (list) list.push(item);
      else this.byScope.set(scope, [item]);
    }
    this.sorted = [...this.byScope.values()].flat().sort(byPath);
    const pending = this.sorted.flatMap((item) => item.pending ?? []);
    if (JSON.stringify(pending) !== JSON.stringify(this.pending)) this.revision++;
    this.pending = pending;
    this.skipped = this.listed('skipped');
  }

  listed(...kinds: UnresolvedPath['kind'][]): SkippedPath[] {
    return this.of(...kinds).flatMap(({ path, side, reason, implied }) =>
      implied ? [] : [{ path, side, reason }],
    );
  }

  sandboxOnly(): SandboxOnly {
    if (this.sandboxOnlyCache) return this.sandboxOnlyCache;
    const only: SandboxOnly = { unsynced: [], skipped: [], repositories: [], ignored: [] };
    const { entries } = this.snapshots.sandbox;
    for (const { path, side, kind, implied } of this.sorted) {
      // A deletion leaves nothing in the sandbox that could be lost.
      if (side === 'sandbox' && !implied && entries.get(path))
        only[kind === 'skipped' ? 'skipped' : 'unsynced'].push(path);
      // What cannot be compared here was never planned, whatever the sandbox has done to it.
      if (side === 'local' && this.snapshots.local.entries.get(path)?.kind === 'opaque')
        only.unsynced = only.unsynced.concat(this.snapshots.sandbox.changedWithin(path));
    }
    for (const [path, { exclusion }] of entries.below()) {
      if (exclusion === 'git' && nameOf(path) === '.git') only.repositories.push(path);
      else if (exclusion === 'ignored') only.ignored.push(path);
    }
    return (this.sandboxOnlyCache = only);
  }

  unsent(): Pick<PendingChange, 'path' | 'effect'>[] {
    return this.listed('one-way', 'halted', 'failed', 'busy', 'waiting', 'unsteady')
      .filter(({ side }) => side === 'sandbox')
      .map(({ path }) => ({ path, effect: this.effectAt(path) }));
  }

  summary(): Summary {
    return { pending: this.pending, skipped: this.skipped, sandboxOnly: this.sandboxOnly() };
  }

  private effectAt(path: string): PendingChange['effect'] {
    if (!this.snapshots.local.entries.get(path)) return 'add';
    return this.snapshots.sandbox.entries.get(path) ? 'modify' : 'delete';
  }

  private describe({ path, kind, reason }: UnresolvedPath & { kind: 'held' | 'conflict' }): PendingChange {
    const [local, sandbox] = SIDES.map((side) => this.snapshots[side].entries.get(path));
    const effect = this.effectAt(path);
    const kinds = { local: kindOf(local), sandbox: kindOf(sandbox) };
    return { path, kind, effect, reason, version: `${digestOf(local)}.${digestOf(sandbox)}`, kinds };
  }
}
