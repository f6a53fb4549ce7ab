// Decides which steps of a plan may be taken now, and why the others may not.
import { ancestorsOf, parentOf } from '../../sandbox/paths';
import type { SyncMode } from '../../sandbox/sync';
import type { AgreedState } from '../state/agreed-state';
import { Deletions, type DeletionAssessment } from './deletions';
import type { BlockReason } from '../state/entries';
import type { SyncTiming } from './limits';
import { targetOf, type Place, type Step } from '../plan/plan';
import type { Protection } from './protection';

const REVIEW: BlockReason = { kind: 'held', reason: 'Every change from this sandbox waits for review' };
const REWOUND: BlockReason = {
  kind: 'held',
  reason: 'The sandbox was restarted, resumed or rolled back, so this may be an old state and not an edit',
};
const ONE_WAY: BlockReason = { kind: 'one-way', reason: 'stays in the sandbox, because sync only pushes' };
const HALTED: BlockReason = { kind: 'halted', reason: 'waits for an answer about the deletions' };
const SETTLING: BlockReason = { kind: 'waiting', reason: 'has not settled yet', timed: true };
const RACY: BlockReason = { kind: 'waiting', reason: 'would replace a file that is still being written' };
const DELETING: BlockReason = {
  kind: 'waiting',
  reason: 'waits, because the sandbox is still deleting files',
  timed: true,
};
const NOT_ASKED: BlockReason = { kind: 'waiting', reason: 'waits for the next pass' };

export interface PolicyInput {
  protection: Protection;
  /** What went wrong earlier in this pass, by path. */
  blockReasons: ReadonlyMap<string, BlockReason>;
  /** When everything that was waiting was last looked at. */
  scannedAt: number;
  /** Only what the user decided may happen. */
  decidedOnly: boolean;
  /** How many deletions the user has accepted. */
  accepted: number;
}

export interface PolicyResult {
  free: Step[];
  withheld: Map<Step, BlockReason>;
  /** The sandbox's deletions that are outstanding. They must be planned again until they are gone. */
  removals: Step[];
  /** Set during a halt. */
  haltedDeletions?: DeletionAssessment;
  /** When the first of what is settling will have settled. */
  dueAt: number;
  unhashed: Place[];
}

/** A deletion or an emptied file may be the first half of an editor's save. */
function mayBeHalfASave(step: Step): boolean {
  if (step.op !== 'copy') return step.op === 'remove';
  const { source, target } = step;
  return source.kind === 'file' && source.size === 0 && target?.kind === 'file' && target.size > 0;
}

export class StepPolicy {
  readonly deletions: Deletions;
  private settlingSince = new Map<string, number>();

  constructor(
    private readonly mode: SyncMode,
    private readonly state: AgreedState,
    private readonly timing: SyncTiming,
  ) {
    this.deletions = new Deletions(state, timing);
  }

  evaluate(steps: readonly Step[], input: PolicyInput): PolicyResult {
    const { protection, blockReasons, scannedAt, decidedOnly, accepted } = input;
    const withheld = new Map<Step, BlockReason>();
    const pulls = steps.filter((step) => step.to === 'local' && !step.decided);
    for (const step of pulls) {
      const hold = this.holdOn(step, protection);
      if (hold) withheld.set(step, hold);
    }

    const counted = pulls.filter((step) => (withheld.get(step) ?? REWOUND) === REWOUND);
    const removals = counted.filter((step) => step.op === 'remove');
    const additions = counted.filter((step) => step.op === 'copy' && !step.target);
    const assessment = this.deletions.assess(removals, additions);
    const result: PolicyResult = {
      free: [],
      withheld,
      removals,
      dueAt: Infinity,
      unhashed: assessment.unhashed,
    };
    if (assessment.unhashed.length > 0) return result;

    const wait = (step: Step, blockReason: BlockReason, until: number) => {
      withheld.set(step, blockReason);
      result.dueAt = Math.min(result.dueAt, until);
    };
    const isQuiet = scannedAt >= assessment.dueAt;
    const isAccepted = accepted > 0 && assessment.count <= accepted;
    // A halt outlasts its cause: otherwise restoring a few files by hand would let all the others go.
    const halted =
      !isAccepted && assessment.count > 0 && (this.state.halted || (assessment.tooMany && isQuiet));
    if (halted !== this.state.halted) this.state.touch();
    this.state.halted = halted;
    if (halted) result.haltedDeletions = assessment;
    if (isAccepted) this.deletions.accept();
    if (isAccepted) for (const step of removals) withheld.delete(step);
    else if (!halted && assessment.tooMany) result.dueAt = assessment.dueAt;
    for (const step of isAccepted ? [] : pulls) {
      if (withheld.has(step)) continue;
      if (halted) withheld.set(step, HALTED);
      else if (!isQuiet && (assessment.tooMany || step.op === 'remove'))
        wait(step, DELETING, assessment.dueAt);
    }

    const settling = new Map<string, number>();
    for (const step of steps) {
      if (withheld.has(step)) continue;
      const blockReason = blockReasons.get(step.path);
      if (!step.decided && mayBeHalfASave(step) && !(step.op === 'remove' && step.to === 'local')) {
        const since = this.settlingSince.get(step.path) ?? performance.now();
        settling.set(step.path, since);
        if (scannedAt < since + this.timing.settleMs) wait(step, SETTLING, since + this.timing.settleMs);
      }
      if (blockReason) withheld.set(step, blockReason);
      else if (decidedOnly && !step.decided) withheld.set(step, NOT_ASKED);
      // A racy stamp cannot prove that the target is still what was scanned.
      else if (targetOf(step)?.racy) withheld.set(step, RACY);
    }
    this.settlingSince = settling;

    followDependencies(steps, withheld, blockReasons);
    result.free = steps.filter((step) => !withheld.has(step));
    return result;
  }

  private holdOn(step: Step, protection: Protection): BlockReason | undefined {
    if (this.mode === 'push') return ONE_WAY;
    const reason = protection.holdReason(step.path);
    if (reason) return { kind: 'held', reason };
    if (this.mode === 'review') return REVIEW;
    return this.state.suspects.has(step.path) ? REWOUND : undefined;
  }
}

/** Withholds what needs a withheld step, and frees the folders that a free step needs. */
function followDependencies(
  steps: readonly Step[],
  withheld: Map<Step, BlockReason>,
  failed: ReadonlyMap<string, BlockReason>,
): void {
  if (withheld.size === 0) return;
  /** Paths that will not be vacated, and paths where no folder can be made. */
  const occupied = new Map<string, BlockReason>();
  const barred = new Map<string, BlockReason>();
  const needed = new Set<string>();
  const removed = new Set(steps.filter(({ op }) => op === 'remove').map(({ path }) => path));
  for (const step of steps) {
    const { path, op } = step;
    const inherited = occupied.get(path) ?? (op === 'remove' ? undefined : barred.get(parentOf(path)));
    if (inherited && !withheld.has(step)) withheld.set(step, inherited);
    const blockReason = withheld.get(step);
    if (op === 'remove') {
      if (blockReason)
        for (const at of [path, ...ancestorsOf(path)]) if (removed.has(at)) occupied.set(at, blockReason);
    } else if (!blockReason) {
      for (const folder of ancestorsOf(path)) needed.add(folder);
    } else if (op === 'mkdir' && (inherited || failed.has(path))) {
      barred.set(path, blockReason);
    }
  }
  for (const step of steps)
    if (step.op === 'mkdir' && needed.has(step.path) && !barred.has(step.path)) withheld.delete(step);
}
