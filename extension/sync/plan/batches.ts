import type { Side } from '../../sandbox/sync';
import { depthOf } from '../state/path-table';
import type { Step } from './plan';

/** A batch is one round trip, and the longest that other sandboxes wait for their turn. */
const BATCH_STEPS = 5000;
const BATCH_BYTES = 64 * 2 ** 20;

/** Removals make way for folders, and a folder must be known to be ours before anything goes into it. */
export function* batchesOf(steps: Step[], to: Side): Iterable<Step[]> {
  const mkdirs: Step[][] = [];
  for (const step of steps) {
    // A local disk may take a new folder's name for an old one's, so each level waits for the one above.
    if (step.op === 'mkdir') (mkdirs[to === 'local' ? depthOf(step.path) : 0] ??= []).push(step);
  }
  const only = (op: Step['op']) => steps.filter((step) => step.op === op);
  for (const phase of [only('remove'), ...mkdirs.filter(Boolean), only('copy')]) {
    let batch: Step[] = [];
    let bytes = 0;
    for (const step of phase) {
      batch.push(step);
      if (step.op === 'copy' && step.source.kind === 'file') bytes += step.source.size;
      if (batch.length < BATCH_STEPS && bytes < BATCH_BYTES) continue;
      yield batch;
      batch = [];
      bytes = 0;
    }
    yield batch;
  }
}
