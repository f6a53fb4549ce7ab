// Changes that wait for a program on the receiving side to finish writing a file.
import { isTrouble, type Files, type Trouble } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import type { Step } from '../plan/plan';
import { programOf } from '../scan/reading';
import { SIDES, type BlockReason } from '../state/entries';

export function busyReason(trouble: Trouble, side: Side): BlockReason {
  const where = side === 'local' ? 'on this computer' : 'in the sandbox';
  return {
    kind: 'busy',
    reason: `is being written by ${programOf(trouble)} ${where}, so its change waits until that closes it`,
  };
}

/** Asks again about the steps that had to wait, which is far cheaper than sending their files in vain. */
export async function stillBusy(
  files: Record<Side, Files>,
  steps: readonly Step[],
  waiting: readonly { path: string }[],
): Promise<Map<string, BlockReason>> {
  const blockReasons = new Map<string, BlockReason>();
  const wasBusy = new Set(waiting.map(({ path }) => path));
  for (const side of wasBusy.size > 0 ? SIDES : []) {
    const paths = steps.filter(({ to, path }) => to === side && wasBusy.has(path)).map(({ path }) => path);
    const answers =
      paths.length > 0 ? await files[side].apply(paths.map((path) => ({ op: 'probe', path }))) : [];
    for (const [index, answer] of answers.entries()) {
      if (isTrouble(answer) && answer.problem === 'busy')
        blockReasons.set(paths[index] ?? '', busyReason(answer, side));
    }
  }
  return blockReasons;
}
