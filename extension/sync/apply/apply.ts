// Carries out steps on one side, in batches.
import { counted, isTrouble, type Change, type Pieces, type Trouble } from '../../sandbox/files';
import { ancestorsOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import { batchesOf } from '../plan/batches';
import type { Step } from '../plan/plan';
import { Protection } from '../policy/protection';
import { lacksHash, type BlockReason } from '../state/entries';
import type { Intent } from '../state/journal';
import { fatesOf } from '../trash/fates';
import { stash } from '../trash/stash';
import type { Trash } from '../trash/trash';
import { recordStep } from './record-step';
import { replacedFilesOf } from './replaced-files';
import type { ApplySetup } from './setup';
import { StepChanges, type Group } from './step-changes';
import { writeBlockReason } from './write-problems';

export class Applier {
  private readonly changes: StepChanges;
  /** Paths where a step came to nothing. Whatever builds on one of them is not tried. */
  private readonly stuck = new Set<string>();

  constructor(
    private readonly to: Side,
    private readonly setup: ApplySetup,
  ) {
    this.changes = new StepChanges(to, setup, (step, blockReason) => this.fail(step, blockReason));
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
    const replacedFiles = replacedFilesOf(batch, this.setup);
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

  private async send(batch: Step[]): Promise<void> {
    const { files, state, signal, onBytes } = this.setup;
    const sent: Step[] = [];
    const intents: Intent[] = [];
    let failure: { error: unknown } | undefined;

    const announce = (steps: Step[]) => {
      const more = steps.map((step) => this.changes.intentOf(step));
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
            yield withBytesCounted(change, onBytes);
            onSent();
          }
        }
      } catch (error) {
        failure = { error };
      }
    };

    const stream = changes(
      this.changes.of(batch, announce, (error) => (failure ??= { error })),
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
        recordStep(step, answer, this.changes, this.setup);
        this.setup.onDone(step);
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
    for (const [step, trouble] of problems) {
      if (trouble.problem === 'failed' && this.changes.patched.has(step)) this.setup.sendWhole.add(step.path);
      else this.fail(step, writeBlockReason(step, trouble, names));
    }
    if (failure) throw failure.error;
  }

  private fail(step: Step, blockReason: BlockReason): void {
    this.stuck.add(step.path);
    this.setup.onBlocked(step, blockReason);
  }
}

/** A range of a basis counts too, although it is not sent: progress is measured against the files' sizes. */
function withBytesCounted(change: Change, onBytes: (bytes: number) => void): Change {
  if (change.op !== 'write') return change;
  const { content, basis } = change;
  if (!basis) return { ...change, content: counted(content, onBytes) };
  async function* each(pieces: Pieces) {
    for await (const piece of pieces) {
      yield piece;
      onBytes(piece.length);
    }
  }
  return { ...change, basis: { ...basis, pieces: each(basis.pieces) } };
}
