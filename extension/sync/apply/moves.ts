// A moved file is made from the copy that the receiving side still has under its old name, so no content travels.
// It is a new file and a deletion all the same, and every rule about those applies.
import { nameOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import type { Place, Step } from '../plan/plan';
import type { AgreedState } from '../state/agreed-state';
import { lacksHash, same, type SeenFile } from '../state/entries';

export interface Original {
  path: string;
  file: SeenFile;
}

export class Moves {
  private readonly originals: Record<Side, Map<string | undefined, Original>> = {
    local: new Map(),
    sandbox: new Map(),
  };

  /** `waiting` are steps that will not be taken yet, so what they remove is still there. */
  constructor(waiting: Iterable<Step>, state: AgreedState) {
    for (const { path, file, to } of removedFiles(waiting, state))
      if (!file.racy) this.originals[to].set(file.hash, { path, file });
  }

  originalOf(step: Step): Original | undefined {
    if (step.op !== 'copy' || step.source.kind !== 'file') return undefined;
    return this.originals[step.to].get(step.source.hash);
  }

  /** The local files that may be moved ones. Reading them costs less than sending them. */
  unhashed(steps: readonly Step[]): Place[] {
    const sizes = new Set([...this.originals.sandbox.values()].map(({ file }) => file.size));
    return steps.flatMap((step): Place[] =>
      step.op === 'copy' && step.to === 'sandbox' && lacksHash(step.source) && sizes.has(step.source.size)
        ? [{ path: step.path, side: 'local' }]
        : [],
    );
  }
}

/** A file keeps its stamp when its folder is renamed. So the sandbox's need not be read to be known again. */
export function recogniseMoved(steps: readonly Step[], state: AgreedState): void {
  const known = new Map<string, SeenFile | undefined>();
  for (const { path, file, to } of removedFiles(steps, state)) {
    const stamp = state.entries.get(path)?.sandbox;
    const key = `${stamp}/${nameOf(path)}`;
    // On a disk without inode numbers, two files can have one stamp.
    if (to === 'local' && stamp) known.set(key, known.has(key) ? undefined : file);
  }
  for (const step of known.size > 0 ? steps : []) {
    if (step.op !== 'copy' || step.to !== 'local' || step.target || !lacksHash(step.source)) continue;
    const source: SeenFile = step.source;
    const before = known.get(`${source.stamp}/${nameOf(step.path)}`);
    if (before?.size === source.size && !source.racy) source.hash = before.hash;
  }
}

/** Those that are as agreed, and not empty. */
function* removedFiles(steps: Iterable<Step>, state: AgreedState): Iterable<Original & { to: Side }> {
  for (const step of steps) {
    if (step.op !== 'remove' || step.target.kind !== 'file' || step.target.size === 0) continue;
    const { path, to, target } = step;
    if (same(target, state.entries.get(path)?.version)) yield { path, to, file: target };
  }
}
