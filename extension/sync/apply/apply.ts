// Carries out steps on one side, in batches, and records what came of each.
import { explainProblem, FileError } from '../../sandbox/errors';
import {
  isTrouble,
  type Applied,
  type Change,
  type Content,
  type Files,
  type Guard,
  type Trouble,
} from '../../sandbox/files';
import { ancestorsOf, nameOf, parentOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import { printable } from '../../sandbox/text';
import { batchesOf } from '../plan/batches';
import { targetOf, type Step } from '../plan/plan';
import { Protection } from '../policy/protection';
import {
  CHANGED,
  hashing,
  openSeen,
  problemOf,
  readBlockReason,
  readWhole,
  SMALL_FILE,
  type ContentCache,
} from '../scan/reading';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import {
  executableBit,
  isLeaf,
  lacksHash,
  otherSide,
  same,
  seenText,
  trustedStamp,
  versionOf,
  versionText,
  type Leaf,
  type Seen,
  type SeenFile,
  type BlockReason,
  type Version,
} from '../state/entries';
import type { Intent } from '../state/journal';
import type { BatchOrigin } from '../trash/batch';
import { fatesOf } from '../trash/fates';
import type { SharedFolder } from '../trash/shared-folder';
import { stash, type ReplacedFile } from '../trash/stash';
import type { Trash } from '../trash/trash';
import { busyReason } from './busy';
import { peekAt, startsAsProgram } from './programs';

export interface ApplySetup {
  files: Record<Side, Files>;
  snapshots: Record<Side, ScanSnapshot>;
  state: AgreedState;
  shared: SharedFolder;
  cache: ContentCache;
  maxTrashBytes: number;
  /** The times that files get in the sandbox, by their times here. Any other gets the present. */
  times: ReadonlyMap<number, number>;
  /** Whether git has a local file as executable. Undefined if it does not track it. */
  executableInGit: (path: string) => boolean | undefined;
  pass: string;
  owner: BatchOrigin['sandbox'];
  signal: AbortSignal;
  log: (line: string) => void;
  /** Each step ends in one of these two, unless the pass fails or the step's folder could not be made. */
  onDone: (step: Step) => void;
  onBlocked: (step: Step, blockReason: BlockReason) => void;
  onSent: () => void;
}

type Group = [Step, Change][];

/** Changes share a write to the journal, and are held in memory until then: at most 8 MB of small files. */
const GROUP_SIZE = 32;

function guardOf(step: Step): Guard {
  const target = targetOf(step);
  return target ? { stamp: target.stamp } : 'absent';
}

export class Applier {
  private readonly from: Side;
  /** Paths where a step came to nothing. Whatever builds on one of them is not tried. */
  private readonly stuck = new Set<string>();
  /** The files that become executable if neither side says whether they are. */
  private readonly programs = new Set<string>();

  constructor(
    private readonly to: Side,
    private readonly setup: ApplySetup,
  ) {
    this.from = otherSide(to);
  }

  async run(steps: Step[]): Promise<void> {
    const { shared, log, signal } = this.setup;
    for (const all of batchesOf(steps, this.to)) {
      signal.throwIfAborted();
      const batch = all.filter((step) => !this.isStuck(step));
      if (batch.length === 0) continue;
      if (this.to === 'sandbox' && !batch.some((step) => step.decided)) await this.send(batch);
      else await shared.inTurn(log, (trash) => this.stashAndSend(batch, trash));
    }
  }

  private isStuck({ path }: Step): boolean {
    return this.stuck.size > 0 && [path, ...ancestorsOf(path)].some((at) => this.stuck.has(at));
  }

  private async stashAndSend(batch: Step[], trash: Trash): Promise<void> {
    const { files, maxTrashBytes, pass, signal } = this.setup;
    const replacedFiles = batch.flatMap((step): ReplacedFile[] => {
      const entry = targetOf(step);
      if (!entry || (this.to === 'sandbox' && !step.decided)) return [];
      return [{ path: step.path, entry, author: this.authorOf(step.path, entry) }];
    });
    const cause = this.to === 'local' ? 'sync' : 'rejected';
    const kept = await stash(replacedFiles, {
      files: files[this.to],
      trash,
      maxTrashBytes,
      pass,
      cause,
      sandbox: this.setup.owner,
      signal,
    });
    const safe = batch.filter((step) => {
      const blockReason = kept.refused.get(step.path);
      if (blockReason) this.fail(step, blockReason);
      return !blockReason;
    });
    try {
      await this.send(safe);
    } finally {
      const fateOf = fatesOf(replacedFiles, this.setup.state);
      await kept.release(({ path }) => (this.stuck.has(path) ? 'survived' : fateOf(path)));
    }
  }

  private authorOf(path: string, entry: Leaf): ReplacedFile['author'] {
    const agreed = this.setup.state.entries.get(path);
    const bySync =
      this.setup.shared.written.get(path) === entry.stamp || (agreed?.bySync && same(entry, agreed.version));
    return this.to === 'sandbox' || bySync ? 'sandbox' : 'user';
  }

  private async send(batch: Step[]): Promise<void> {
    const { files, state, signal } = this.setup;
    const sent: Step[] = [];
    const intents: Intent[] = [];
    let failure: { error: unknown } | undefined;

    const announce = (steps: Step[]) => {
      const more = steps.map((step) => this.intentOf(step));
      intents.push(...more);
      state.intend(more);
    };
    // Trouble at the source ends the batch in good order, so that we still learn what became of its start.
    const changes = async function* (source: AsyncIterable<Group>, onSent: () => void) {
      try {
        for await (const group of source) {
          for (const [step, change] of group) {
            signal.throwIfAborted();
            sent.push(step);
            yield change;
            onSent();
          }
        }
      } catch (error) {
        failure = { error };
      }
    };

    const stream = changes(
      this.changesFor(batch, announce, (error) => (failure ??= { error })),
      this.setup.onSent,
    );
    let answers;
    try {
      answers = await files[this.to].apply(stream);
    } catch (error) {
      state.unsure = state.unsure.concat(intents);
      throw error;
    } finally {
      await stream.return();
    }
    const problems: [Step, Trouble][] = [];
    for (const [index, step] of sent.entries()) {
      const answer = answers[index] ?? { problem: 'failed' };
      // Its folder turned out to be somebody else's, of which the next scan will tell.
      if (step.op === 'mkdir' && this.isStuck(step)) continue;
      if (!isTrouble(answer) && !(step.op === 'copy' && lacksHash(step.source))) {
        this.record(step, answer);
      } else {
        this.stuck.add(step.path);
        problems.push([step, isTrouble(answer) ? answer : { problem: 'failed' }]);
      }
    }
    // A transport that loses its answer calls that a failure, although the change may have been made.
    const doubtful = new Set(
      problems.filter(([, { problem }]) => problem === 'failed').map(([step]) => step.path),
    );
    state.unsure = state.unsure.concat(intents.filter(({ path }) => doubtful.has(path)));
    const { local, sandbox } = this.setup.snapshots;
    const names = new Protection({ local: local.entries, sandbox: sandbox.entries });
    for (const [step, trouble] of problems) this.fail(step, this.writeBlockReason(step, trouble, names));
    if (failure) throw failure.error;
  }

  private async *changesFor(
    batch: Step[],
    announce: (steps: Step[]) => void,
    onError: (error: unknown) => void,
  ): AsyncIterable<Group> {
    const { files, cache, signal } = this.setup;
    const toRead: { step: Step; path: string; file: SeenFile }[] = [];
    const ready: Group = [];
    const announced = () => {
      announce(ready.map(([step]) => step));
      return ready.splice(0);
    };
    for (const step of batch) {
      const { path } = step;
      const source = step.op === 'copy' ? step.source : undefined;
      const target = targetOf(step);
      if (source?.kind === 'file') {
        const cached = cache.get(source);
        if (cached) ready.push(this.writeOf(step, source, cached, [cached]));
        else toRead.push({ step, path, file: source });
      } else if (source)
        ready.push([step, { op: 'link', path, guard: guardOf(step), target: source.target }]);
      else if (target) ready.push([step, { op: 'remove', path, guard: { stamp: target.stamp } }]);
      else
        ready.push([
          step,
          step.op === 'mkdir' ? { op: 'mkdir', path, private: this.isPrivate(step) } : { op: 'rmdir', path },
        ]);
      if (ready.length === GROUP_SIZE) yield announced();
    }
    for await (const [item, opened] of openSeen(files[this.from], toRead)) {
      const { step, file } = item;
      if (file.size > SMALL_FILE && typeof opened !== 'string') {
        if (ready.length > 0) yield announced();
        const checked = hashing(item, opened, signal, () => announce([step]));
        const content = reporting(checked, onError);
        const [start, whole] = file.executable === undefined ? await peekAt(content) : [undefined, content];
        yield [this.writeOf(step, file, start, whole)];
        continue;
      }
      const problem = await problemOf(opened, async (content) => {
        const bytes = await readWhole(item, content);
        ready.push(this.writeOf(step, file, bytes, [bytes]));
      });
      if (problem) this.fail(step, readBlockReason(problem));
      if (ready.length === GROUP_SIZE) yield announced();
    }
    if (ready.length > 0) yield announced();
  }

  private writeOf(
    step: Step,
    file: SeenFile,
    start: Uint8Array | undefined,
    content: Content,
  ): [Step, Change] {
    const { path } = step;
    const { size, mtimeMs = NaN } = file;
    if (file.executable === undefined && (this.setup.executableInGit(path) ?? startsAsProgram(start)))
      this.programs.add(path);
    return [
      step,
      {
        op: 'write',
        path,
        guard: guardOf(step),
        size,
        executable: this.executableFor(step),
        private: this.isPrivate(step),
        mtimeMs: this.to === 'sandbox' ? this.setup.times.get(mtimeMs) : undefined,
        content,
      },
    ];
  }

  private intentOf(step: Step): Intent {
    const target = step.op === 'mkdir' ? undefined : step.target;
    const before = lacksHash(target) ? undefined : seenText(target);
    return { path: step.path, to: this.to, version: versionText(this.versionAfter(step)), before };
  }

  private isPrivate({ path }: Step): boolean | undefined {
    const source = this.setup.snapshots[this.from].entries.get(path);
    return source?.kind === 'file' || source?.kind === 'folder' ? source.private : undefined;
  }

  /** A side without the bit leaves it as it was. */
  private executableFor(step: Step): boolean {
    if (step.op !== 'copy') return false;
    const agreed = this.setup.state.entries.get(step.path)?.version;
    // An editor may have saved the file while it was still empty, before it got its first line.
    const earlier = [step.target, agreed].filter(
      (one) => one?.kind === 'file' && (one.size > 0 || one.executable),
    );
    return executableBit(step.source, ...earlier) ?? this.programs.has(step.path);
  }

  private versionAfter(step: Step): Version | undefined {
    if (step.op === 'copy') return versionOf(step.source, this.executableFor(step));
    return step.op === 'mkdir' ? { kind: 'folder' } : undefined;
  }

  private record(step: Step, { entry }: Applied): void {
    const { snapshots, state, shared, onDone } = this.setup;
    const { path } = step;
    const version = this.versionAfter(step);
    const source = snapshots[this.from].entries.get(path);
    const stamp = entry?.stamp ?? '';
    const racy = entry?.racy ?? true;
    const exclusion = source?.exclusion;
    let seen: Seen | undefined;
    if (version?.kind === 'file') {
      const executable =
        entry?.kind === 'file' && entry.executable === undefined ? undefined : version.executable;
      seen = { kind: 'file', size: version.size, executable, stamp, racy, hash: version.hash, exclusion };
    } else if (version) {
      seen = version.kind === 'link' ? { ...version, stamp, racy, exclusion } : { ...version, exclusion };
    }
    if (seen?.kind === 'file') seen.private = entry?.kind === 'file' && entry.private;
    else if (seen?.kind === 'folder') seen.private = this.isPrivate(step);
    snapshots[this.to].put(path, seen);
    const [local, sandbox] = this.to === 'local' ? [seen, source] : [source, seen];
    if (this.to === 'local' && isLeaf(seen)) shared.written.set(path, stamp);
    else if (this.to === 'local') shared.written.delete(path);
    const bySync = isLeaf(local) && shared.written.get(path) === local.stamp;
    state.agree(
      path,
      version && { version, local: trustedStamp(local), sandbox: trustedStamp(sandbox), bySync },
    );
    state.suspects.delete(path);
    onDone(step);
  }

  private writeBlockReason(step: Step, trouble: Trouble, names: Protection): BlockReason {
    const { problem } = trouble;
    if (problem === 'busy') return busyReason(trouble, this.to);
    const where = this.to === 'local' ? 'this computer' : 'the sandbox';
    if (problem === 'bad-name') return { kind: 'skipped', reason: `has a name that ${where} cannot hold` };
    if (problem === 'no-links') return { kind: 'skipped', reason: explainProblem(problem) };
    if (problem === 'denied' || problem === 'full' || problem === 'failed') {
      return { kind: 'failed', reason: `${explainProblem(problem)} (on its way to ${where})` };
    }
    const isNew = step.op !== 'remove' && !targetOf(step);
    const twin = isNew ? names.twinOf(parentOf(step.path), nameOf(step.path), this.to) : undefined;
    if (twin === undefined) return CHANGED;
    return { kind: 'skipped', reason: `has a name that ${where} cannot tell from "${printable(twin)}"` };
  }

  private fail(step: Step, blockReason: BlockReason): void {
    this.stuck.add(step.path);
    this.setup.onBlocked(step, blockReason);
  }
}

/** A writer turns any error in its content into that file's problem. A lost link must still end the pass. */
async function* reporting(content: Content, onError: (error: unknown) => void): AsyncIterable<Uint8Array> {
  try {
    yield* content;
  } catch (error) {
    if (!(error instanceof FileError)) onError(error);
    throw error;
  }
}
