// Notes a step that was taken, in the receiving side's snapshot and in the agreed state.
import type { Applied } from '../../sandbox/files';
import type { Step } from '../plan/plan';
import { isLeaf, otherSide, trustedStamp, type Seen } from '../state/entries';
import type { ApplySetup } from './setup';
import type { StepChanges } from './step-changes';

export function recordStep(
  step: Step,
  { entry }: Applied,
  changes: StepChanges,
  { snapshots, state, shared }: ApplySetup,
): void {
  const { path, to } = step;
  const version = changes.versionAfter(step);
  const source = snapshots[otherSide(to)].entries.get(path);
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
  else if (seen?.kind === 'folder') seen.private = changes.isPrivate(step);
  snapshots[to].put(path, seen);
  const [local, sandbox] = to === 'local' ? [seen, source] : [source, seen];
  if (to === 'local' && isLeaf(seen)) shared.written.set(path, stamp);
  else if (to === 'local') shared.written.delete(path);
  const bySync = isLeaf(local) && shared.written.get(path) === local.stamp;
  state.agree(
    path,
    version && { version, local: trustedStamp(local), sandbox: trustedStamp(sandbox), bySync },
  );
  state.suspects.delete(path);
}
