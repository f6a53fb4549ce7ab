// One pass: scan, compare, copy, and compare again until nothing more can be done.
import { randomUUID } from 'node:crypto';
import type { Files } from '../../sandbox/files';
import type { FolderContext } from '../../sandbox/folder-context';
import { parentOf } from '../../sandbox/paths';
import type { HaltAnswer, Side, SyncHalt, SyncLimits, SyncOptions } from '../../sandbox/sync';
import type { AgreedState, StoredExtras } from '../state/agreed-state';
import { Applier } from '../apply/apply';
import { stillBusy } from '../apply/busy';
import { firstTimes } from '../apply/first-times';
import { passOnPrivacy } from '../apply/privacy';
import { lacksHash, SIDES, type SeenFile, type BlockReason } from '../state/entries';
import { UnresolvedPaths, unresolvedPathsOf, unhashedIn } from './unresolved-paths';
import { StepPolicy, type PolicyResult } from '../policy/step-policy';
import { RuleSources } from '../scan/rule-sources';
import { IgnoreRules } from '../policy/ignore-rules';
import type { SyncTiming } from '../policy/limits';
import type { ChangeTracker } from '../scan/change-tracker';
import { ScanSnapshot } from '../scan/snapshot';
import { plan, type Place, type Step } from '../plan/plan';
import { ContentCache } from '../scan/reading';
import { deletionsHalt, missingRootHalt, replacedRootHalt } from './halts';
import { recover, unhashedForRecovery } from './recovery';
import { Retries } from './retries';
import {
  agreedBefore,
  type AgreedBefore,
  doubtSteps,
  isAnotherRoot,
  lacksAgreed,
  ReplacedRoot,
  rootIdentity,
  unhashedAgreed,
} from './roots';
import { agreeOn, holdAgain, unhashedUnreviewed } from './unreviewed';
import { DiskRoom, type DiskSpace } from '../policy/disk-room';
import { MissingRoot, scan } from '../scan/scan';
import type { SharedFolder } from '../trash/shared-folder';
import { leftoversIn, sweep } from '../apply/sweep';

export interface ReconcilerSetup {
  name: string;
  identity: string;
  options: SyncOptions;
  limits: SyncLimits;
  timing: SyncTiming;
  local: Files;
  shared: SharedFolder;
  context: FolderContext;
  diskSpace: () => DiskSpace;
  /** Throws if nothing may be written to the local folder. */
  checkState: () => void;
  log: (line: string) => void;
  onProgress: (progress: { done: number; total: number }) => void;
  onDone: (step: Step) => void;
}

export interface PassRequest {
  files: Record<Side, Files>;
  trackers: Record<Side, ChangeTracker>;
  signal: AbortSignal;
  /** The sides to list in full, whatever the hints say. */
  everything: readonly Side[];
  /** Looks again at all that is outstanding, although its time has not come. */
  retryNow?: boolean;
  answer?: HaltAnswer;
  /** Does nothing but make some sides win. `winners` is called once the unresolved paths are up to date. */
  decision?: { id: string; winners: () => ReadonlyMap<string, Side> };
}

interface Pass extends PassRequest {
  /** Names the pass in the trash. */
  id: string;
  cache: ContentCache;
  scopes: Set<string>;
  blockReasons: Map<string, BlockReason>;
  scannedAt: number;
}

export class Reconciler {
  readonly snapshots: Record<Side, ScanSnapshot>;
  readonly unresolved: UnresolvedPaths;
  readonly rules: IgnoreRules;
  readonly retries = new Retries();
  halt: SyncHalt | undefined;
  readonly sources: RuleSources;
  private readonly policy: StepPolicy;
  private readonly diskRoom: DiskRoom;
  /** Folders that the next pass plans, whether or not they change. */
  private carried = new Set<string>();
  /** What had to wait belongs to the pass that found it, and is undone with that. */
  private unfinishedId: string | undefined;

  constructor(
    private readonly setup: ReconcilerSetup,
    readonly state: AgreedState,
    stored: StoredExtras | undefined,
  ) {
    const { options, limits, timing } = setup;
    this.rules = new IgnoreRules(options.include);
    for (const [path, text] of stored?.ignoreFiles ?? []) this.rules.setText(path, text);
    this.rules.setKept(state.kept);
    const snapshot = (side: Side) => new ScanSnapshot(side, state.entries, this.rules, limits);
    this.snapshots = { local: snapshot('local'), sandbox: snapshot('sandbox') };
    this.unresolved = new UnresolvedPaths(this.snapshots, stored?.summary);
    this.sources = new RuleSources(setup, this.rules, this.snapshots, state);
    this.policy = new StepPolicy(options.mode, state, timing);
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
      scannedAt: -Infinity,
    };
    try {
      // The same answer serves whether the sandbox's folder was emptied or removed.
      if (pass.answer) await pass.files.sandbox.apply([{ op: 'mkdir', path: '' }]);
      await this.scanRoots(pass);
      await this.hash(pass, unhashedForRecovery(this.state, this.snapshots));
      recover(this.state, this.snapshots);
      await this.hash(pass, unhashedUnreviewed(this.state, this.snapshots.local));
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

  /** Scans both sides, and makes sure that what was scanned are the folders that the agreed state speaks of. */
  private async scanRoots(pass: Pass): Promise<void> {
    const { state, snapshots } = this;
    const { files, trackers } = pass;
    const local = await rootIdentity(files.local);
    if (isAnotherRoot(state, 'local', local)) trackers.local.invalidate();
    const listsAll =
      trackers.sandbox.needsFullScan || trackers.sandbox.mustPoll || pass.everything.includes('sandbox');
    await this.scanSides(pass);
    if ((await rootIdentity(files.local)) !== local) throw new ReplacedRoot();
    // Asking the sandbox costs a round trip. A new root there loses its watch, and changes every stamp.
    const mayBeNew = listsAll && snapshots.sandbox.touched.size > 0;
    const found = { local, sandbox: mayBeNew ? await rootIdentity(files.sandbox) : undefined };

    for (const side of SIDES.filter((one) => isAnotherRoot(state, one, found[one]))) {
      await this.hash(pass, unhashedAgreed(state, snapshots[side]));
      if (!lacksAgreed(state, snapshots[side])) continue;
      if (side === 'sandbox') {
        // Its edits are held, and any deletion halts.
        state.rewind();
        state.halted = true;
      } else if (pass.answer === 'restore' && this.halt?.reason === 'replaced-root') {
        state.forgetAll();
        for (const folder of snapshots.local.entries.folders()) pass.scopes.add(folder);
      } else {
        throw new ReplacedRoot();
      }
    }
    for (const side of SIDES) {
      if (found[side] === undefined || found[side] === state.roots[side]) continue;
      state.roots[side] = found[side];
      state.touch();
    }
  }

  private async scanSides(pass: Pass): Promise<void> {
    const { files, trackers, signal } = pass;
    const { snapshots, sources, retries } = this;
    const { log, limits, shared } = this.setup;
    const startedAt = performance.now();
    const again = pass.retryNow || startedAt >= retries.dueAt;
    const mustSweep = SIDES.filter((side) => trackers[side].needsFullScan);
    const requestFor = (side: Side) => {
      // Without a watch, only a full listing shows that the deletions have stopped.
      const everything = pass.everything.includes(side) || (again && trackers[side].mustPoll);
      return trackers[side].nextScan(snapshots[side], everything, () => this.state.entries.folders());
    };
    const requests = { local: await requestFor('local'), sandbox: await requestFor('sandbox') };
    if (again) {
      pass.scannedAt = startedAt;
      const outstanding = this.unresolved.of(
        'waiting',
        'unsteady',
        'busy',
        'failed',
        ...(pass.retryNow ? (['held', 'conflict', 'halted', 'skipped'] as const) : []),
      );
      const folders = [
        ...outstanding.map(({ path }) => parentOf(path)),
        ...sources.unsettled().map(([folder]) => folder),
      ];
      for (const folder of new Set(folders)) {
        pass.scopes.add(folder);
        for (const side of SIDES) if (snapshots[side].isLookedAt(folder)) requests[side].folders.add(folder);
      }
    }
    await scan({ files, snapshots, trackers, sources, maxFiles: limits.maxFiles, signal }, requests);
    if (pass.retryNow) sources.markedFolders.confirmAll();
    if (SIDES.some((side) => snapshots[side].touched.size > 0)) this.state.touch();
    for (const side of mustSweep) {
      const leftovers = leftoversIn(snapshots[side]);
      if (leftovers.length > 0)
        await shared.inTurn(log, () => sweep(files[side], snapshots[side], leftovers));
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
      for (const { touched } of Object.values(snapshots)) {
        for (const folder of touched) pass.scopes.add(folder);
        touched.clear();
      }
      const scopes = new Set([...pass.scopes].map((folder) => unresolved.scopeOf(folder)));
      const protection = this.sources.protection();
      const refuseLink = protection.linkRefusal.bind(protection);
      const { withdrawnFrom } = this.sources.markedFolders;
      const planned = plan(scopes, { ...sides, agreed: state.entries, winners, refuseLink, withdrawnFrom });
      agreeOn(state, planned.agreements, (path) => held.has(path));
      if (await this.hash(pass, planned.unhashed)) continue;
      if (mustRestore) {
        const deleted = planned.steps.filter(({ op, to }) => op === 'remove' && to === 'local');
        winners = new Map(deleted.map(({ path }) => [path, 'local']));
        mustRestore = false;
        continue;
      }
      const { blockReasons, scannedAt } = pass;
      const result = this.policy.evaluate(planned.steps, {
        protection,
        blockReasons,
        scannedAt,
        accepted,
        decidedOnly: pass.decision !== undefined,
      });
      if (await this.hash(pass, result.unhashed)) continue;
      if (result.free.length > 0) {
        const tooLarge = this.diskRoom.refuse(result.free);
        for (const [path, blockReason] of tooLarge) blockReasons.set(path, blockReason);
        if (tooLarge.size === 0) await this.apply(pass, result.free);
        continue;
      }
      const found = unresolvedPathsOf(planned, result.withheld);
      if (await this.hash(pass, unhashedIn(found, snapshots))) continue;
      unresolved.renew(scopes, found);
      this.conclude(result);
      return;
    }
  }

  private conclude({ removals, haltedDeletions, dueAt }: PolicyResult): void {
    const outstanding = [...removals, ...this.unresolved.of('waiting', 'halted')];
    this.carried = new Set(outstanding.map(({ path }) => parentOf(path)));
    this.halt = haltedDeletions === undefined ? undefined : deletionsHalt(haltedDeletions);
    const settledAt = Math.min(dueAt, ...this.sources.unsettled().map(([, at]) => at));
    this.retries.schedule(settledAt, this.unresolved);
  }

  /** Returns whether there was anything to hash. */
  private async hash(pass: Pass, places: Place[]): Promise<boolean> {
    for (const side of places.length > 0 ? SIDES : []) {
      const snapshot = this.snapshots[side];
      const wanted = new Map<string, { path: string; file: SeenFile }>();
      for (const place of places) {
        const file = snapshot.entries.get(place.path);
        if (place.side === side && lacksHash(file)) wanted.set(place.path, { path: place.path, file });
      }
      const blockReasons = await pass.cache.hash(pass.files[side], [...wanted.values()], pass.signal);
      for (const [path, blockReason] of blockReasons) snapshot.markOpaque(path, blockReason);
    }
    return places.length > 0;
  }

  private async apply(pass: Pass, steps: Step[]): Promise<void> {
    const { shared, limits, log, onProgress, onDone } = this.setup;
    const busy = await stillBusy(pass.files, steps, this.unresolved.of('busy'));
    for (const [path, blockReason] of busy) pass.blockReasons.set(path, blockReason);
    if (busy.size > 0) return;
    const times = await firstTimes(pass.files.sandbox, this.snapshots, steps);
    const pulled: Step[] = [];
    const before = agreedBefore(this.state, steps);
    let done = 0;
    onProgress({ done, total: steps.length });
    for (const to of ['sandbox', 'local'] as const) {
      const applier = new Applier(to, {
        files: pass.files,
        snapshots: this.snapshots,
        state: this.state,
        shared,
        cache: pass.cache,
        maxTrashBytes: limits.maxTrashBytes,
        times,
        executableInGit: (path) => this.rules.executableInGit(path),
        pass: pass.id,
        owner: { name: this.setup.name, identity: this.setup.identity },
        signal: pass.signal,
        log,
        onSent: () => onProgress({ done: ++done, total: steps.length }),
        onBlocked: (step, blockReason) => pass.blockReasons.set(step.path, blockReason),
        onDone: (step) => {
          // A new folder is not watched yet.
          if (step.op === 'mkdir') pass.trackers[to].hint(step.path);
          if (to === 'local') pulled.push(step);
          onDone(step);
        },
      });
      const own = steps.filter((step) => step.to === to);
      if (to === 'local' && own.length > 0) this.setup.checkState();
      await applier.run(own).finally(() => this.recordPulled(pass, pulled, before));
    }
  }

  private async recordPulled(pass: Pass, steps: Step[], before: AgreedBefore): Promise<void> {
    if (steps.length === 0) return;
    this.policy.deletions.record(steps);
    if (!isAnotherRoot(this.state, 'local', await rootIdentity(pass.files.local))) return;
    doubtSteps(this.state, steps, before);
    throw new ReplacedRoot();
  }
}
