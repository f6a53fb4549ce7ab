// The sync of one sandbox with one local folder, as the service sees it.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, SandpiperError } from '../sandbox/errors';
import type { Files } from '../sandbox/files';
import type { FolderContext } from '../sandbox/folder-context';
import { ancestorsOf, nameOf, parentOf } from '../sandbox/paths';
import type {
  Decision,
  HaltAnswer,
  PendingChange,
  SandboxOnly,
  Side,
  SkippedPath,
  SyncOptions,
  SyncReport,
  SyncStatus,
} from '../sandbox/sync';
import { stopsEverything } from '../sandbox/sync';
import { wholeDatabases } from './databases/whole-databases';
import { isExcluded, isLeaf, kindOf, lacksHash, same, SIDES, versionOf } from './state/entries';
import { diskSpaceAt, type DiskSpace } from './policy/disk-room';
import { guardStateFolder } from './state/state-folder';
import { holdsOn, type Arrival } from './policy/arrivals';
import { AgreedState } from './state/agreed-state';
import { Choice, readVersion } from './session/decisions';
import { DEFAULT_LIMITS, DEFAULT_TIMING, type SyncTiming } from './policy/limits';
import { SyncSession } from './session/sync-session';
import { digestOf } from './session/unresolved-paths';
import { targetOf, type Step } from './plan/plan';
import { distrustUnflushed } from './session/recovery';
import { Runner, type RunnerSetup } from './session/runner';
import type { SharedFolder } from './trash/shared-folder';

export { isSecretPath } from './policy/names';

export interface FolderSyncSetup {
  options: SyncOptions;
  /** Names the sandbox in the folder's history. */
  name: string;
  /** The agreed state is bound to it. */
  identity: string;
  /** Private to this sandbox. It exists. */
  stateFolder: string;
  local: Files;
  shared: SharedFolder;
  context: FolderContext;
  /** The status changed. */
  onDidChange: () => void;
  /** Something was copied or removed. */
  onActivity: () => void;
  log: (line: string) => void;
  /** By default, as the system reports it for the local folder. */
  diskSpace?: () => DiskSpace;
  timing?: Partial<SyncTiming>;
}

export class FolderSync {
  private closing: Promise<void> = Promise.resolve();

  private constructor(
    private readonly setup: RunnerSetup,
    private readonly runner: Runner,
  ) {}

  /** Loads what is stored, or throws `damaged`. */
  static async open(given: FolderSyncSetup): Promise<FolderSync> {
    const limits = { ...DEFAULT_LIMITS, ...given.options.limits };
    const { state, stored } = await AgreedState.open(given.stateFolder, given.identity);
    const setup = {
      ...given,
      local: wholeDatabases(given.local, (path): boolean => sync.isIgnored('local', path)),
      limits,
      timing: { ...DEFAULT_TIMING, ...given.timing },
      diskSpace: given.diskSpace ?? (() => diskSpaceAt(given.options.folder)),
      checkState: await guardStateFolder(given.stateFolder),
    };
    const sync: FolderSync = new FolderSync(setup, new Runner(setup, state, stored));
    return sync;
  }

  get status(): SyncStatus {
    return this.runner.status;
  }

  /** `rewound`: the sandbox crashed, resumed or rolled back since it was last connected. */
  connect(sandbox: Files, { rewound, concurrent }: { rewound: boolean; concurrent: boolean }): void {
    const { runner } = this;
    void this.disconnect();
    if (rewound) {
      // A pass of the old session may still be ending, and must not be the one that answers the doubt.
      if (runner.exclusively.activeCount + runner.exclusively.pendingCount === 0) this.rewind();
      else void runner.exclusively(() => this.rewind());
    }
    runner.use(this.openSession(sandbox, { concurrent, watch: this.setup.options.watch }));
  }

  /** Stops the pass in flight, and commits if the link still allows it. */
  disconnect(): Promise<void> {
    const { session } = this.runner;
    if (!session) return this.closing;
    this.closing = this.closeSession(session);
    this.runner.use(undefined);
    return this.closing;
  }

  /**
   * Before the first `connect`: one pass into an empty workspace, and no second one, so it need only take what is new.
   * A file that fails or changes meanwhile is left to the passes that follow. Returns how many changes went in.
   */
  async prefill(workspace: Files, signal: AbortSignal): Promise<number> {
    const { state } = this.runner.reconciler;
    const session = this.openSession(workspace, { concurrent: true, watch: false });
    try {
      await this.runner.pass(session, { everything: SIDES, signal });
      // The sandbox has not shown these files yet. If it lacks one, that halts sync, and deletes nothing here.
      state.halted = state.entries.size > 0;
      await this.runner.committer.now(session);
      return state.entries.size;
    } finally {
      await this.closeSession(session);
    }
  }

  /** One full pass that starts after the call. It waits for deletions to settle, and commits. */
  async sync(request: { answer?: HaltAnswer; signal?: AbortSignal } = {}): Promise<SyncReport> {
    const session = this.connected();
    const report = await this.runner.passUntilSettled(session, request);
    await this.runner.committer.now(session);
    return report;
  }

  /**
   * As `sync`, without waiting for a commit. With `from`, only that side's changes are sure to be found, and the
   * other is left to its watch. No watch can stand in for the listing, however long one waits for its events: a write
   * through a memory mapping, or through a hard link elsewhere, raises none.
   */
  async settle(from?: Side): Promise<SyncReport> {
    return this.runner.passUntilSettled(this.connected(), { everything: from && [from] });
  }

  poke(): void {
    this.runner.session?.pollNow();
    this.runner.schedule();
  }

  pending(): PendingChange[] {
    return this.runner.reconciler.unresolved.pending;
  }

  skipped(): SkippedPath[] {
    return this.runner.reconciler.unresolved.skipped;
  }

  /** The sandbox's changes that have not come back and cannot be accepted, as in push mode or during a halt. */
  unsent(): Pick<PendingChange, 'path' | 'effect'>[] {
    return this.runner.reconciler.unresolved.unsent();
  }

  /** Tells why a sandbox's change to a path would be held in any mode. It is good until the next pass. */
  holdReasons(): (path: string) => string | undefined {
    const protection = this.runner.reconciler.sources.protection();
    return (path) => protection.holdReason(path);
  }

  sandboxOnly(): SandboxOnly {
    return this.runner.reconciler.unresolved.sandboxOnly();
  }

  /** Accepting keeps `sandbox`, and rejecting keeps `local`. The path "" stands for everything. */
  async decide(keep: Side, decisions: Decision[]): Promise<string[]> {
    const session = this.connected();
    const { reconciler, committer } = this.runner;
    const choice = new Choice(keep, decisions, this.pending());
    if (choice.paths.length === 0) return [];
    if (keep === 'sandbox') this.refuseIfPushing();
    const decision = { id: randomUUID(), winners: () => choice.winners(reconciler.unresolved) };
    for (let waitMs = 15; ; waitMs *= 2) {
      await this.runner.pass(session, { everything: [], retryNow: true, decision });
      if (stopsEverything(reconciler.halt)) throw new SandpiperError('refused', reconciler.halt.message);
      const obstacle = choice.obstacle(reconciler.unresolved);
      if (!obstacle) break;
      if (!obstacle.passing || waitMs > 2000) throw obstacle.error;
      await sleep(waitMs);
    }
    await committer.now(session);
    return choice.paths;
  }

  /** The bytes that a diff shows: none for what is absent, and a link's target. */
  async readVersion(path: string, side: Side, version: string, maxBytes?: number): Promise<Uint8Array> {
    if (side === 'local') return readVersion(this.setup.local, path, side, version, maxBytes);
    const { files, concurrent } = this.connected();
    const read = () => readVersion(files.sandbox, path, side, version, maxBytes);
    return concurrent ? read() : this.runner.exclusively(read);
  }

  /** Stores what is agreed so far, if the sandbox can be reached. */
  async commit(): Promise<void> {
    const { session, committer } = this.runner;
    if (session) await committer.attempt(session);
  }

  /** Whether the local file that has this stamp came from the sandbox. */
  wrote(path: string, stamp: string): boolean {
    const agreed = this.runner.reconciler.state.entries.get(path);
    return agreed?.bySync === true && agreed.local === stamp;
  }

  /** Whether the sandbox has this path, or had it from here until it deleted it. */
  hasReached(path: string): boolean {
    const { state, snapshots } = this.runner.reconciler;
    return (state.entries.get(path) ?? snapshots.sandbox.entries.get(path)) !== undefined;
  }

  /** Whether the rules let a file of this name travel. It need not exist. */
  wouldCarry(path: string): boolean {
    const { rules } = this.runner.reconciler;
    return [path, ...ancestorsOf(path)].every(
      (at) => !rules.classifierFor(parentOf(at), 'local')(nameOf(at), at !== path),
    );
  }

  /** Whether the last pass found the same on both sides, or nothing on either. */
  isInSync(path: string): boolean {
    const [local, sandbox] = SIDES.map((side) => this.runner.reconciler.snapshots[side].entries.get(path));
    if (local?.kind === 'opaque' || sandbox?.kind === 'opaque') return false;
    return same(local, sandbox) && this.wouldCarry(path);
  }

  /** Which of these changes of the sandbox's, coming by another way than sync, need the user's word, and why. */
  holdsOn(arrivals: readonly Arrival[]): Map<string, string> {
    const { sources } = this.runner.reconciler;
    return holdsOn(arrivals, (sandbox) => sources.protection(sandbox));
  }

  /** These local files came from the sandbox by another way, so what it has there now is a later change. */
  async takeAsSynced(paths: readonly string[]): Promise<void> {
    const { reconciler, exclusively } = this.runner;
    await exclusively(() => {
      for (const path of paths) {
        const local = reconciler.snapshots.local.entries.get(path);
        if (!isLeaf(local) || lacksHash(local)) continue;
        const version = versionOf(local, local.kind === 'file' && local.executable === true);
        reconciler.state.agree(path, { version });
        for (const snapshot of Object.values(reconciler.snapshots)) snapshot.touched.add(parentOf(path));
      }
    });
  }

  /** A local file or link, if it is still as sync wrote it. */
  async readWritten(path: string, maxBytes: number) {
    const seen = this.runner.reconciler.snapshots.local.entries.get(path);
    if (!isLeaf(seen) || !this.wrote(path, seen.stamp)) return undefined;
    return { kind: kindOf(seen), content: await this.readVersion(path, 'local', digestOf(seen), maxBytes) };
  }

  /** Hears of each file and link that sync writes or removes in the local folder. Returns what ends that. */
  onDidChangeLocal(listener: (path: string, effect: PendingChange['effect']) => void): () => void {
    const onStep = (step: Step) => {
      if (step.to !== 'local') return;
      if (step.op === 'copy') listener(step.path, step.target ? 'modify' : 'add');
      else if (targetOf(step)) listener(step.path, 'delete');
    };
    this.runner.listeners.add(onStep);
    return () => void this.runner.listeners.delete(onStep);
  }

  /** Brings back the ignored files that match, and returns those that came. The others are pending. */
  async keep(patterns: string[]): Promise<string[]> {
    this.connected();
    this.refuseIfPushing();
    const { reconciler, listeners, exclusively } = this.runner;
    const came: string[] = [];
    const listener = (step: Step) => {
      if (step.op === 'copy' && step.to === 'local' && step.source.exclusion === 'kept') came.push(step.path);
    };
    listeners.add(listener);
    try {
      await exclusively(() => reconciler.setKept([...new Set([...reconciler.state.kept, ...patterns])]));
      await this.sync();
    } finally {
      listeners.delete(listener);
    }
    return came.sort();
  }

  private openSession(sandbox: Files, { concurrent, watch }: { concurrent: boolean; watch: boolean }) {
    const { local, timing, log } = this.setup;
    const { runner } = this;
    return new SyncSession(
      runner.reconciler.sources.repositories.watching(local),
      sandbox,
      concurrent,
      { enabled: watch, timing, onHint: () => runner.schedule(), log },
      (path) => this.isIgnored('sandbox', path),
    );
  }

  private closeSession(session: SyncSession): Promise<void> {
    const { committer, reconciler } = this.runner;
    return session.close(async () => {
      await committer.attempt(session);
      reconciler.state.close();
    });
  }

  private isIgnored(side: Side, path: string): boolean {
    return isExcluded(this.runner.reconciler.snapshots[side].entries.get(path));
  }

  private rewind(): void {
    const { state, snapshots } = this.runner.reconciler;
    try {
      state.rewind();
    } catch (error) {
      this.setup.log(`The state of sync could not be stored: ${messageOf(error)}`);
    }
    distrustUnflushed(state, snapshots.sandbox);
  }

  private connected(): SyncSession {
    if (this.runner.session) return this.runner.session;
    throw new SandpiperError(
      'unavailable',
      'The sandbox is not connected, so nothing can be synced. Resume it first.',
    );
  }

  private refuseIfPushing(): void {
    if (this.setup.options.mode !== 'push') return;
    throw new SandpiperError(
      'refused',
      'Nothing comes back from a sandbox in push mode. Export its files instead.',
    );
  }
}
