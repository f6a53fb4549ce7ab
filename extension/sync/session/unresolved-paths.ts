// What passes have found and could not settle, kept by folder so that a narrow pass renews only its part.
import { ancestorsOf, nameOf, parentOf } from '../../sandbox/paths';
import type { PendingChange, SandboxOnly, Side, SkippedPath } from '../../sandbox/sync';
import type { Summary } from '../state/agreed-state';
import {
  finishHash,
  lacksHash,
  otherSide,
  seenText,
  SIDES,
  startHash,
  type Seen,
  type Setback,
} from '../state/entries';
import type { Mirror } from '../scan/snapshot';
import type { Place, Plan, Step } from '../plan/plan';

/** `side` is where the version that did not travel is. */
export type Finding = Place &
  Omit<Setback, 'kind'> & {
    kind: Setback['kind'] | 'conflict';
    pending?: PendingChange;
    /** A held folder that is listed by way of what it holds. */
    implied?: boolean;
  };

type Mirrors = Record<Side, Mirror>;

/** One side's half of a pending change's version. */
export function digestOf(seen: Seen | undefined): string {
  const text = seen?.kind === 'opaque' ? 'opaque' : seenText(seen);
  return finishHash(startHash().update(text)).slice(0, 22);
}

export function halfOf(version: string, side: Side): string | undefined {
  return version.split('.')[SIDES.indexOf(side)];
}

export function findingsOf(plan: Plan, withheld: ReadonlyMap<Step, Setback>): Finding[] {
  const byPath = new Map<string, Finding>();
  const aboveOthers = new Set<string>();
  for (const [{ path }] of withheld) for (const folder of ancestorsOf(path)) aboveOthers.add(folder);
  for (const [step, setback] of withheld) {
    const { path } = step;
    const isFolder = step.op === 'mkdir' || (step.op === 'remove' && step.target.kind === 'folder');
    const implied =
      isFolder && aboveOthers.has(path) && setback.kind !== 'skipped' && setback.kind !== 'failed';
    if (!implied || !byPath.has(path))
      byPath.set(path, { path, side: otherSide(step.to), ...setback, implied });
  }
  const reason = 'It was changed both here and in the sandbox';
  const conflicts = plan.conflicts.map((path): Finding => ({
    path,
    side: 'sandbox',
    kind: 'conflict',
    reason,
  }));
  return [...byPath.values(), ...conflicts, ...plan.setbacks];
}

function isPending(finding: Finding): finding is Finding & { kind: 'held' | 'conflict' } {
  return (finding.kind === 'held' || finding.kind === 'conflict') && !finding.implied;
}

/** A pending change is named by its content, so both sides of it must be hashed. */
export function unhashedIn(findings: Finding[], mirrors: Mirrors): Place[] {
  return findings
    .filter(isPending)
    .flatMap(({ path }) =>
      SIDES.filter((side) => lacksHash(mirrors[side].entries.get(path))).map((side) => ({ path, side })),
    );
}

function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

export class Findings {
  private readonly byScope = new Map<string, Finding[]>();
  private sorted: Finding[] = [];
  private sandboxOnlyCache: SandboxOnly | undefined;
  pending: PendingChange[];
  skipped: SkippedPath[];
  revision = 0;

  /** `stored` stands in until a pass has ended. */
  constructor(
    private readonly mirrors: Mirrors,
    stored: Summary | undefined,
  ) {
    this.pending = stored?.pending ?? [];
    this.skipped = stored?.skipped ?? [];
    this.sandboxOnlyCache = stored?.sandboxOnly;
  }

  /** The nearest folder that both sides have. Whatever lies below it on one side only is planned with it. */
  scopeOf(folder: string): string {
    let scope = folder;
    while (scope !== '' && !SIDES.every((side) => this.mirrors[side].isListed(scope)))
      scope = parentOf(scope);
    return scope;
  }

  of(...kinds: Finding['kind'][]): Finding[] {
    return this.sorted.filter(({ kind }) => kinds.includes(kind));
  }

  renew(scopes: ReadonlySet<string>, findings: Finding[]): void {
    this.sandboxOnlyCache = undefined;
    let changed = findings.length > 0 || this.byScope.size === 0;
    for (const scope of this.byScope.keys()) {
      if (scopes.has(scope) || this.scopeOf(scope) !== scope) changed = this.byScope.delete(scope);
    }
    if (!changed) return;
    for (const finding of findings) {
      if (isPending(finding)) finding.pending = this.describe(finding);
      const scope = this.scopeOf(parentOf(finding.path));
      const list = this.byScope.get(scope);
      if (list) list.push(finding);
      else this.byScope.set(scope, [finding]);
    }
    this.sorted = [...this.byScope.values()].flat().sort(byPath);
    const pending = this.sorted.flatMap((finding) => finding.pending ?? []);
    if (JSON.stringify(pending) !== JSON.stringify(this.pending)) this.revision++;
    this.pending = pending;
    this.skipped = this.listed('skipped');
  }

  listed(...kinds: Finding['kind'][]): SkippedPath[] {
    return this.of(...kinds).flatMap(({ path, side, reason, implied }) =>
      implied ? [] : [{ path, side, reason }],
    );
  }

  sandboxOnly(): SandboxOnly {
    if (this.sandboxOnlyCache) return this.sandboxOnlyCache;
    const only: SandboxOnly = { unsynced: [], skipped: [], repositories: [], ignored: [] };
    const { entries } = this.mirrors.sandbox;
    for (const { path, side, kind, implied } of this.sorted) {
      // A deletion leaves nothing in the sandbox that could be lost.
      if (side === 'sandbox' && !implied && entries.get(path))
        only[kind === 'skipped' ? 'skipped' : 'unsynced'].push(path);
    }
    for (const [path, { exclusion }] of entries.below()) {
      if (exclusion === 'git' && nameOf(path) === '.git') only.repositories.push(path);
      else if (exclusion === 'ignored') only.ignored.push(path);
    }
    return (this.sandboxOnlyCache = only);
  }

  summary(): Summary {
    return { pending: this.pending, skipped: this.skipped, sandboxOnly: this.sandboxOnly() };
  }

  private describe({ path, kind, reason }: Finding & { kind: 'held' | 'conflict' }): PendingChange {
    const [local, sandbox] = SIDES.map((side) => this.mirrors[side].entries.get(path));
    const effect = !local ? 'add' : sandbox ? 'modify' : 'delete';
    return { path, kind, effect, reason, version: `${digestOf(local)}.${digestOf(sandbox)}` };
  }
}
