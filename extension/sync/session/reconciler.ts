// One pass: scan, compare, copy, and compare again until nothing more can be done.
import { randomUUID } from 'node:crypto';
import type { Side, SyncHalt } from '../../sandbox/sync';
import { Moves, recogniseMoved } from '../apply/moves';
import { passOnPrivacy } from '../apply/privacy';
import { Signatures } from '../delta/signatures';
import { plan } from '../plan/plan';
import { DiskRoom, growthsOf } from '../policy/disk-room';
import { IgnoreRules } from '../policy/ignore-rules';
import { StepPolicy, type PolicyResult } from '../policy/step-policy';
import { ContentCache } from '../scan/reading';
import { RuleSources } from '../scan/rule-sources';
import { MissingRoot } from '../scan/scan';
import { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState, StoredExtras } from '../state/agreed-state';
import { SIDES } from '../state/entries';
import { applyPhase } from './apply-phase';
import { deletionsHalt, missingRootHalt, replacedRootHalt } from './halts';
import { hashPlaces, type Pass, type PassRequest, type ReconcilerSetup } from './pass';
import { recover, unhashedForRecovery } from './recovery';
import { Retries } from './retries';
import { ReplacedRoot } from './roots';
import { scanPhase } from './scan-phase';
import { Scopes } from './scopes';
import { UnresolvedPaths, unresolvedPathsOf, unhashedIn } from './unresolved-paths';
import { agreeOn, holdAgain, unhashedUnreviewed } from './unreviewed';

export class Reconciler {
  readonly snapshots: Record<Side, ScanSnapshot>;
  readonly unresolved: UnresolvedPaths;
  readonly rules: IgnoreRules;
  readonly retries = new Retries();
  halt: SyncHalt | undefined;
  readonly sources: RuleSources;
  readonly policy: StepPolicy;
  readonly signatures: Signatures;
  private readonly diskRoom: DiskRoom;
  /** What the next pass plans, whether or not it changes. */
  private carried: Scopes;
  /** What had to wait belongs to the pass that found it, and is undone with that. */
  private unfinishedId: string | undefined;

  constructor(
    readonly setup: ReconcilerSetup,
    readonly state: AgreedState,
    stored: StoredExtras | undefined,
  ) {
    const { options, limits, timing } = setup;
    this.rules = new IgnoreRules(options.include);
    for (const [path, text] of stored?.ignoreFiles ?? []) this.rules.setText(path, text);
    this.rules.setKept(state.kept);
    const snapshot = (side: Side) => new ScanSnapshot(side, state.entries, this.rules, limits);
    this.snapshots = { local: snapshot('local'), sandbox: snapshot('sandbox') };
    this.carried = new Scopes(this.snapshots);
    this.unresolved = new UnresolvedPaths(this.snapshots, stored?.summary);
    this.sources = new RuleSources(setup, this.rules, this.snapshots, state);
    this.policy = new StepPolicy(options.mode, state, timing);
    this.signatures = new Signatures(setup.stateFolder);
    this.diskRoom = new DiskRoom(setup.diskSpace);
  }

  get isUnfinished(): boolean {
    return this.retries.isSettling || this.unresolved.of('unsteady').length > 0;
  }

  setKept(patterns: string[]): void {
    this.state.kept = patterns;
    this.state.touch();
    this.rules.setKept(patterns);
    for (const snapshot of Object.values(this.snapshots)) snapshot.reclassify(snapshot.entries.folders());
  }

  async run(request: PassRequest): Promise<void> {
    const pass: Pass = {
      ...request,
      id: request.decision?.id ?? this.unfinishedId ?? randomUUID(),
      cache: new ContentCache(),
      scopes: this.carried,
      // A decision about some changes leaves the others held, also those that only a full trash holds.
      blockReasons: new Map(
        request.decision &&
          this.unresolved.pending.map(({ path, reason }) => [path, { kind: 'held', reason }]),
      ),
      sendWhole: new Set(),
      scannedAt: -Infinity,
    };
    try {
      // The same answer serves whether the sandbox's folder was emptied or removed.
      if (pass.answer) await pass.files.sandbox.apply([{ op: 'mkdir', path: '' }]);
      await scanPhase(pass, this);
      await hashPlaces(pass, this.snapshots, unhashedForRecovery(this.state, this.snapshots));
      recover(this.state, this.snapshots);
      await hashPlaces(pass, this.snapshots, unhashedUnreviewed(this.state, this.snapshots.local));
      holdAgain(this.state, this.snapshots);
      await this.converge(pass, new Map());
      const winners = pass.decision?.winners();
      for (const path of winners?.keys() ?? []) pass.blockReasons.delete(path);
      if (winners?.size) await this.converge(pass, winners);
      await passOnPrivacy(pass.files, this.snapshots, this.setup.options.mode);
      if (!pass.decision) this.unfinishedId = this.isUnfinished ? pass.id : undefined;
    } catch (error) {
      this.carried = pass.scopes;
      for (const side of SIDES) pass.trackers[side].invalidate();
      const { folder } = this.setup.options;
      if (error instanceof MissingRoot) this.halt = missingRootHalt(error.side, folder, this.state.fileCount);
      else if (error instanceof ReplacedRoot) this.halt = replacedRootHalt(folder);
      else throw error;
    }
  }

  private async converge(pass: Pass, winners: ReadonlyMap<string, Side>): Promise<void> {
    const { state, snapshots, unresolved } = this;
    const sides = { local: snapshots.local.entries, sandbox: snapshots.sandbox.entries };
    // Accepting covers the deletions that the user was told of, and not more that came since.
    const accepted = pass.answer === 'accept-deletions' ? (this.halt?.deletions ?? Infinity) : 0;
    const held = new Set(unresolved.pending.flatMap(({ path, kind }) => (kind === 'held' ? path : [])));
    let mustRestore = pass.answer === 'restore';
    for (;;) {
      pass.signal.throwIfAborted();
      pass.scopes.collect();
      const { folders, only } = pass.scopes.toPlan(unresolved);
      const protection = this.sources.protection();
      const refuseLink = protection.linkRefusal.bind(protection);
      const { withdrawnFrom } = this.sources.markedFolders;
      const planned = plan(folders, {
        ...sides,
        agreed: state.entries,
        only,
        winners,
        refuseLink,
        withdrawnFrom,
      });
      agreeOn(state, planned.agreements, (path) => held.has(path));
      if (await hashPlaces(pass, snapshots, planned.unhashed)) continue;
      if (mustRestore) {
        const deleted = planned.steps.filter(({ op, to }) => op === 'remove' && to === 'local');
        winners = new Map(deleted.map(({ path }) => [path, 'local']));
        mustRestore = false;
        continue;
      }
      recogniseMoved(planned.steps, state);
      const { blockReasons, scannedAt } = pass;
      const result = this.policy.evaluate(planned.steps, {
        protection,
        blockReasons,
        scannedAt,
        accepted,
        decidedOnly: pass.decision !== undefined,
      });
      if (await hashPlaces(pass, snapshots, result.unhashed)) continue;
      if (result.free.length > 0) {
        const moves = new Moves(result.withheld.keys(), state);
        if (pass.files.sandbox.patches && (await hashPlaces(pass, snapshots, moves.unhashed(result.free))))
          continue;
        const tooLarge = this.diskRoom.refuse(growthsOf(result.free, this.setup.options.folder));
        for (const [path, blockReason] of tooLarge) blockReasons.set(path, blockReason);
        if (tooLarge.size === 0) await applyPhase(pass, result.free, moves, this);
        continue;
      }
      const found = unresolvedPathsOf(planned, result.withheld);
      if (await hashPlaces(pass, snapshots, unhashedIn(found, snapshots))) continue;
      unresolved.renew(folders, found);
      this.conclude(result);
      return;
    }
  }

  private conclude({ removals, haltedDeletions, dueAt }: PolicyResult): void {
    const outstanding = [...removals, ...this.unresolved.of('waiting', 'halted')];
    this.carried = new Scopes(this.snapshots);
    for (const { path } of outstanding) this.carried.add(path);
    this.halt = haltedDeletions === undefined ? undefined : deletionsHalt(haltedDeletions);
    const settledAt = Math.min(dueAt, ...this.sources.unsettled().map(([, at]) => at));
    this.retries.schedule(settledAt, this.unresolved);
  }
}
