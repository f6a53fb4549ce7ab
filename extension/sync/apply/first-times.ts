// The modification times that files get when they fill an empty sandbox, so that `make` sees them as it does here.
import { isTrouble, type Files } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import type { Step } from '../plan/plan';
import type { ScanSnapshot } from '../scan/snapshot';

/** Some disks and tools know nothing finer. */
const SECOND = 1000;

/**
 * From each local time to the sandbox's. Their order is kept, and all lie in the sandbox's past, so whatever it
 * builds is newer. Empty unless the sandbox is: beside older output, a source with an old time would look built.
 */
export async function firstTimes(
  sandbox: Files,
  snapshots: Record<Side, ScanSnapshot>,
  steps: readonly Step[],
): Promise<Map<number, number>> {
  const times = new Map<number, number>();
  for (const { exclusion } of snapshots.sandbox.entries.children('')?.values() ?? [])
    if (exclusion !== 'git' && exclusion !== 'temporary') return times;
  const local = steps.flatMap((step) =>
    step.op === 'copy' && step.to === 'sandbox' && step.source.kind === 'file'
      ? (step.source.mtimeMs ?? [])
      : [],
  );
  if (local.length === 0) return times;
  // The root's own time is one that the sandbox's clock has shown.
  const [root] = await sandbox.stat(['']);
  if (!root || isTrouble(root) || root.kind !== 'folder') return times;
  let ceiling = Math.min(root.mtimeMs, Date.now());
  for (const time of [...new Set(local)].sort((a, b) => b - a)) {
    ceiling = Math.max(Math.floor(Math.min(time, ceiling - SECOND) / SECOND), 1) * SECOND;
    times.set(time, ceiling);
  }
  return times;
}
