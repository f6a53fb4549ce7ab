// Turns steps into changes for the receiving side, and reads their content from the other.
import { FileError } from '../../sandbox/errors';
import type { Basis, Change, Content, Guard } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import { difference } from '../delta/difference';
import { Signature } from '../delta/signature';
import { MIN_SIGNED_BYTES } from '../delta/signatures';
import { targetOf, type Step } from '../plan/plan';
import { hashing, openSeen, problemOf, readBlockReason, readWhole, SMALL_FILE } from '../scan/reading';
import {
  executableBit,
  lacksHash,
  otherSide,
  seenText,
  versionOf,
  versionText,
  type BlockReason,
  type SeenFile,
  type Version,
} from '../state/entries';
import type { Intent } from '../state/journal';
import type { Original } from './moves';
import { peekAt, startsAsProgram } from './programs';
import type { ApplySetup } from './setup';

export type Group = [Step, Change][];

/** Changes share a write to the journal, and are held in memory until then: at most 8 MB of small files. */
const GROUP_SIZE = 32;

function guardOf(step: Step): Guard {
  const target = targetOf(step);
  return target ? { stamp: target.stamp } : 'absent';
}

export class StepChanges {
  private readonly from: Side;
  /** The files that become executable if neither side says whether they are. */
  private readonly programs = new Set<string>();

  /** The steps whose files are written from a basis. */
  readonly patched = new Set<Step>();

  constructor(
    private readonly to: Side,
    private readonly setup: ApplySetup,
    private readonly fail: (step: Step, blockReason: BlockReason) => void,
  ) {
    this.from = otherSide(to);
  }

  /** `announce` is told of each step before its change can be made. */
  async *of(
    batch: Step[],
    announce: (steps: Step[]) => void,
    onError: (error: unknown) => void,
  ): AsyncIterable<Group> {
    const { files, cache, moves, signal } = this.setup;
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
        const original = this.mayPatch(step) ? moves.originalOf(step) : undefined;
        if (original) ready.push(this.moveOf(step, source, original));
        else if (cached) ready.push(this.writeOf(step, source, startsAsProgram(cached), [cached]));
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
        yield [await this.largeWriteOf(step, file, reporting(checked, onError))];
        continue;
      }
      const problem = await problemOf(opened, async (content) => {
        const bytes = await readWhole(item, content);
        ready.push(this.writeOf(step, file, startsAsProgram(bytes), [bytes]));
      });
      if (problem) this.fail(step, readBlockReason(problem));
      if (ready.length === GROUP_SIZE) yield announced();
    }
    if (ready.length > 0) yield announced();
  }

  private mayPatch({ path }: Step): boolean {
    return this.setup.files[this.to].patches === true && !this.setup.sendWhole.has(path);
  }

  /** The sandbox is sent only what its version lacks, if that has passed through here. */
  private async largeWriteOf(
    step: Step,
    file: SeenFile,
    content: AsyncIterable<Uint8Array>,
  ): Promise<[Step, Change]> {
    const { files, signatures } = this.setup;
    const [start, whole] = file.executable === undefined ? await peekAt(content) : [undefined, content];
    const isProgram = startsAsProgram(start);
    if (!files.sandbox.patches || file.size < MIN_SIGNED_BYTES)
      return this.writeOf(step, file, isProgram, whole);
    const fresh = Signature.blank(file.size);
    const signed = signatures.learning(file, fresh, whole);
    const target = this.to === 'sandbox' && this.mayPatch(step) ? targetOf(step) : undefined;
    const old = target?.kind === 'file' && (await signatures.of(target));
    if (!old) return this.writeOf(step, file, isProgram, signed);
    const basis = { path: step.path, stamp: target.stamp, pieces: difference(signed, fresh, old) };
    return this.writeOf(step, file, isProgram, [], basis);
  }

  private moveOf(step: Step, file: SeenFile, { path, file: original }: Original): [Step, Change] {
    const basis = { path, stamp: original.stamp, pieces: [{ offset: 0, length: file.size }] };
    return this.writeOf(step, file, original.executable === true, [], basis);
  }

  /** `isProgram` counts if neither the file's disk nor git can tell. */
  private writeOf(
    step: Step,
    file: SeenFile,
    isProgram: boolean,
    content: Content,
    basis?: Basis,
  ): [Step, Change] {
    if (basis) this.patched.add(step);
    const { path } = step;
    const { size, mtimeMs = NaN } = file;
    if (file.executable === undefined && (this.setup.executableInGit(path) ?? isProgram))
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
        basis,
      },
    ];
  }

  intentOf(step: Step): Intent {
    const target = step.op === 'mkdir' ? undefined : step.target;
    const before = lacksHash(target) ? undefined : seenText(target);
    return { path: step.path, to: this.to, version: versionText(this.versionAfter(step)), before };
  }

  isPrivate({ path }: Step): boolean | undefined {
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

  versionAfter(step: Step): Version | undefined {
    if (step.op === 'copy') return versionOf(step.source, this.executableFor(step));
    return step.op === 'mkdir' ? { kind: 'folder' } : undefined;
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
