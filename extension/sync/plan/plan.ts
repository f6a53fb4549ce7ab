// The three-way comparison. It is pure: it reads three tables, and says what should happen.
import { joinPath, nameOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import {
  isExcluded,
  isExecutable,
  isLeaf,
  lacksHash,
  otherSide,
  same,
  SIDES,
  trustedStamp,
  versionOf,
  type Agreed,
  type Comparable,
  type Leaf,
  type Seen,
  type BlockReason,
  type Version,
} from '../state/entries';
import type { PathTable } from '../state/path-table';

export interface PlanInput {
  agreed: PathTable<Agreed>;
  local: PathTable<Seen>;
  sandbox: PathTable<Seen>;
  /** For some of the folders, the names of the only children to plan. */
  only?: ReadonlyMap<string, ReadonlySet<string>>;
  /** Paths where the user has said which side wins. */
  winners?: ReadonlyMap<string, Side>;
  /** Why this link must not travel from that side. */
  refuseLink: (path: string, target: string, from: Side) => string | undefined;
  /** For a folder that was partly copied before it turned out to belong to one side: the side with the copy. */
  withdrawnFrom?: (folder: string) => Side | undefined;
}

/** `target` is what the side `to` holds now. `decided` steps may replace what exists nowhere else. */
export type Step = { path: string; to: Side; decided: boolean } & (
  | { op: 'remove'; target: Comparable }
  | { op: 'mkdir' }
  | { op: 'copy'; source: Leaf; target: Leaf | undefined }
);

/** The file or link that a step replaces or removes. */
export function targetOf(step: Step): Leaf | undefined {
  return step.op !== 'mkdir' && isLeaf(step.target) ? step.target : undefined;
}

export interface Place {
  path: string;
  side: Side;
}

export interface Plan {
  /** In an order that works: children are removed before their folder, and created after it. */
  steps: Step[];
  conflicts: string[];
  /** What to record without touching either side. Undefined forgets the path. */
  agreements: [string, Agreed | undefined][];
  blockReasons: (Place & BlockReason)[];
  /** Files whose paths are left undecided until they have been hashed. */
  unhashed: Place[];
}

/**
 * What becomes of a child whose folder exists on one side only: it is `gone`, it `stays` by rule, it
 * `travels` to the other side, or it is `undecided`. The strongest of them decides for the folder.
 */
const OUTCOMES = ['gone', 'stays', 'travels', 'undecided'] as const;
type Outcome = (typeof OUTCOMES)[number];

interface Inherited {
  /** What was agreed below this folder belongs to an earlier folder of the same name. */
  fresh?: boolean;
  winner?: Side;
}

type Pair = Record<Side, Comparable | undefined>;

/** Plans the children of folders that both sides have, and all below those children that only one has. */
export function plan(folders: Iterable<string>, input: PlanInput): Plan {
  const planner = new Planner(input);
  for (const folder of folders) planner.children(folder, {}, input.only?.get(folder));
  return planner.plan;
}

class Planner {
  readonly plan: Plan = { steps: [], conflicts: [], agreements: [], blockReasons: [], unhashed: [] };

  constructor(private readonly input: PlanInput) {}

  children(folder: string, inherited: Inherited, only?: Iterable<string>): Outcome {
    const local = this.input.local.children(folder);
    const sandbox = this.input.sandbox.children(folder);
    const agreed = inherited.fresh ? undefined : this.input.agreed.children(folder);
    let strongest = 0;
    const visit = (name: string) => {
      const seen = { local: local?.get(name), sandbox: sandbox?.get(name) };
      const outcome = this.path(joinPath(folder, name), seen, agreed?.get(name), inherited.winner);
      strongest = Math.max(strongest, OUTCOMES.indexOf(outcome));
    };
    if (only) {
      for (const name of only) if (local?.has(name) || sandbox?.has(name) || agreed?.has(name)) visit(name);
    } else {
      for (const name of local?.keys() ?? []) visit(name);
      for (const name of sandbox?.keys() ?? []) if (!local?.has(name)) visit(name);
      for (const name of agreed?.keys() ?? []) if (!local?.has(name) && !sandbox?.has(name)) visit(name);
    }
    return OUTCOMES[strongest] ?? 'undecided';
  }

  private path(
    path: string,
    seen: Record<Side, Seen | undefined>,
    agreed: Agreed | undefined,
    inheritedWinner?: Side,
  ): Outcome {
    const { local, sandbox } = seen;
    if (isExcluded(local) || isExcluded(sandbox) || (local?.exclusion === 'kept' && !sandbox)) {
      return this.withdraw(path, agreed) ?? this.excluded(path, seen, agreed);
    }
    if (local?.kind === 'opaque' || sandbox?.kind === 'opaque') {
      for (const side of SIDES) {
        const entry = seen[side];
        if (entry?.kind === 'opaque') this.plan.blockReasons.push({ path, side, ...entry.blockReason });
      }
      return 'stays';
    }
    const pair = { local, sandbox };
    // A folder that was not listed must never pass for an empty one.
    if (SIDES.some((side) => pair[side]?.kind === 'folder' && !this.input[side].children(path)))
      return 'stays';
    if (this.needsHash(path, pair, agreed?.version)) return 'undecided';
    if (same(local, sandbox)) return this.agree(path, pair, agreed);

    // A side wins when the other is taken to be unchanged.
    const winner = this.input.winners?.get(path) ?? inheritedWinner;
    const isWantedBack = sandbox?.exclusion === 'kept' && !agreed;
    const loser = winner ? otherSide(winner) : isWantedBack ? 'local' : undefined;
    const base = loser ? pair[loser] : agreed?.version;
    const folderSide = SIDES.find((side) => pair[side]?.kind === 'folder');
    if (folderSide && base?.kind === 'folder') {
      // Choosing a file over a folder is a choice about all that the folder holds.
      const below = pair[otherSide(folderSide)] ? winner : inheritedWinner;
      return this.removedFolder(path, pair, folderSide, winner !== undefined, below);
    }

    // Where both changed, an edit beats a delete.
    const to = SIDES.find((side) => same(pair[side], base)) ?? SIDES.find((side) => !pair[side]);
    if (!to) return this.conflict(path);
    const source = pair[otherSide(to)];
    const target = pair[to];
    const step = { path, to, decided: winner !== undefined };
    if (source?.kind === 'folder') return this.addedFolder(step, target, source.exclusion === 'kept');
    if (source) return this.copy(step, source, isLeaf(target) ? target : undefined);
    if (target) this.plan.steps.push({ ...step, op: 'remove', target });
    return 'gone';
  }

  /** Undefined once there is nothing to take back. */
  private withdraw(folder: string, agreed: Agreed | undefined): Outcome | undefined {
    const to = agreed && this.input.withdrawnFrom?.(folder);
    if (!to) return undefined;
    const { steps, unhashed } = this.plan;
    const before = steps.length + unhashed.length;
    const remove = (path: string): boolean => {
      const target = this.input[to].get(path);
      const version = this.input.agreed.get(path)?.version;
      if (!target || !version || target.kind === 'opaque' || isExcluded(target)) return false;
      if (lacksHash(target)) unhashed.push({ path, side: to });
      if (!same(target, version)) return false;
      if (target.kind === 'folder') {
        const children = this.input[to].children(path);
        if (!children || [...children.keys()].map((name) => remove(joinPath(path, name))).includes(false))
          return false;
      }
      steps.push({ path, to, decided: false, op: 'remove', target });
      return true;
    };
    remove(folder);
    return steps.length + unhashed.length > before ? 'stays' : undefined;
  }

  /** Forgetting the path is what keeps a later change of rules from deleting anything. */
  private excluded(path: string, seen: Record<Side, Seen | undefined>, agreed: Agreed | undefined): Outcome {
    if (agreed) this.plan.agreements.push([path, undefined]);
    const isEmptyTwin = (side: Side) =>
      seen[otherSide(side)]?.kind === 'folder' && this.input[side].children(path)?.size === 0;
    for (const side of SIDES) {
      const entry = seen[side];
      if (entry?.exclusion === 'secret') {
        this.skip(
          path,
          side,
          'looks like a secret: to send it, boot with --include or sandpiper.sync.include',
        );
      } else if (entry?.exclusion === 'git' && nameOf(path) !== '.git') {
        this.skip(path, side, 'has a name that some disks take for .git');
      } else if (entry && !entry.exclusion && !isEmptyTwin(side)) {
        this.skip(path, side, 'has the name of something that is ignored on the other side');
      }
    }
    return 'stays';
  }

  /** A file whose size matches nothing is known to differ, and is hashed only as it is copied. */
  private needsHash(path: string, pair: Pair, base: Version | undefined): boolean {
    const before = this.plan.unhashed.length;
    for (const side of SIDES) {
      const file = pair[side];
      if (!lacksHash(file)) continue;
      const rivals = [base, pair[otherSide(side)]];
      if (rivals.some((rival) => rival?.kind === 'file' && rival.size === file.size)) {
        this.plan.unhashed.push({ path, side });
      }
    }
    return this.plan.unhashed.length > before;
  }

  private agree(path: string, { local, sandbox }: Pair, agreed: Agreed | undefined): Outcome {
    if (!local) {
      this.plan.agreements.push([path, undefined]);
      return 'gone';
    }
    const stamps = { local: trustedStamp(local), sandbox: trustedStamp(sandbox) };
    const unchanged = same(local, agreed?.version) && same(sandbox, agreed?.version);
    if (!unchanged || stamps.local !== agreed?.local || stamps.sandbox !== agreed?.sandbox) {
      const version = versionOf(local, isExecutable(local, sandbox, agreed?.version));
      this.plan.agreements.push([path, { version, ...stamps, bySync: unchanged && agreed?.bySync }]);
    }
    return 'stays';
  }

  private addedFolder(
    step: Pick<Step, 'path' | 'to' | 'decided'>,
    target: Comparable | undefined,
    onlyIfNeeded: boolean,
  ): Outcome {
    const { steps } = this.plan;
    const start = steps.length;
    if (target) steps.push({ ...step, op: 'remove', target });
    steps.push({ ...step, op: 'mkdir' });
    const outcome = this.children(step.path, { fresh: true });
    if (!onlyIfNeeded || outcome === 'travels') return 'travels';
    steps.length = start;
    return outcome === 'undecided' ? outcome : 'stays';
  }

  /** The side `keptOn` still has the folder. The other deleted it, and may have put something in its place. */
  private removedFolder(
    path: string,
    pair: Pair,
    keptOn: Side,
    decided: boolean,
    winner: Side | undefined,
  ): Outcome {
    const { steps, agreements } = this.plan;
    const remover = otherSide(keptOn);
    const replacement = pair[remover];
    const step = { path, to: keptOn, decided };
    const start = steps.length;
    steps.push({ ...step, to: remover, op: 'mkdir' });
    const outcome = this.children(path, { winner });
    if (outcome === 'travels' && !replacement) return outcome;
    if (outcome === 'travels' || outcome === 'undecided') {
      steps.length = start;
      return outcome === 'travels' ? this.conflict(path) : outcome;
    }
    steps.splice(start, 1);
    if (outcome === 'stays') {
      // Remembered as a folder, it is not sent back as a new one.
      if (decided) agreements.push([path, { version: { kind: 'folder' } }]);
      if (replacement)
        this.skip(path, remover, 'cannot replace a folder that holds files which are not synced');
      return outcome;
    }
    steps.push({ ...step, op: 'remove', target: { kind: 'folder' } });
    return isLeaf(replacement) ? this.copy(step, replacement, undefined) : 'gone';
  }

  private copy(step: Pick<Step, 'path' | 'to' | 'decided'>, source: Leaf, target: Leaf | undefined): Outcome {
    const from = otherSide(step.to);
    const refusal =
      source.kind === 'link' ? this.input.refuseLink(step.path, source.target, from) : undefined;
    if (refusal) return this.skip(step.path, from, refusal);
    this.plan.steps.push({ ...step, op: 'copy', source, target });
    return 'travels';
  }

  private conflict(path: string): Outcome {
    this.plan.conflicts.push(path);
    return 'stays';
  }

  private skip(path: string, side: Side, reason: string): Outcome {
    this.plan.blockReasons.push({ path, side, kind: 'skipped', reason });
    return 'stays';
  }
}
