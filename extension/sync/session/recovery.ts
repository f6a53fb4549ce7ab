// Repairs the agreed state after an interrupted pass, and after a sandbox has gone back in time.
import type { Side } from '../../sandbox/sync';
import type { Place } from '../plan/plan';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import { isExcluded, parseVersion, same, seenText, versionOf, type Comparable } from '../state/entries';
import type { Intent } from '../state/journal';

type ScanSnapshots = Record<Side, ScanSnapshot>;

function comparableAt(snapshot: ScanSnapshot, path: string): Comparable | undefined {
  const seen = snapshot.entries.get(path);
  return seen?.kind === 'opaque' ? undefined : seen;
}

/** Makes the next scan read again what may have been lost although its stamp survived. */
export function distrustUnflushed(state: AgreedState, sandbox: ScanSnapshot): void {
  for (const { path } of state.unsure) {
    const agreed = state.entries.get(path);
    if (agreed) agreed.sandbox = undefined;
    const seen = sandbox.entries.get(path);
    if (seen?.kind === 'file') seen.racy = true;
  }
}

/** The files that `recover` must know the hashes of. */
export function unhashedForRecovery(state: AgreedState, snapshots: ScanSnapshots): Place[] {
  const places = state.unsure.map(({ path, to }) => ({ path, side: to }));
  for (const path of state.suspects.keys()) places.push({ path, side: 'sandbox' });
  for (const top of state.doubted) {
    places.push({ path: top, side: 'sandbox' });
    for (const [path] of snapshots.sandbox.entries.below(top)) places.push({ path, side: 'sandbox' });
  }
  return places.filter(({ path, side }) => snapshots[side].needsHash(path));
}

export function recover(state: AgreedState, snapshots: ScanSnapshots): void {
  if (state.unsure.length > 0) recogniseOwnWrites(state, snapshots);
  const { sandbox } = snapshots;
  for (const [path, text] of state.suspects) {
    if (!sandbox.shows(path)) continue;
    const seen = comparableAt(sandbox, path);
    if (isExcluded(seen) || seenText(seen) !== text) state.suspects.delete(path);
  }
  for (const top of [...state.doubted]) if (sandbox.shows(top)) markSuspects(state, sandbox, top);
}

/** A side that holds just what we were about to put there did get it, so that is what both last agreed on. */
function recogniseOwnWrites(state: AgreedState, snapshots: ScanSnapshots): void {
  const hidden: Intent[] = [];
  for (const intent of state.unsure) {
    const { path, to } = intent;
    const seen = comparableAt(snapshots[to], path);
    if (!snapshots[to].shows(path)) {
      hidden.push(intent);
    } else if (isExcluded(seen)) {
      continue;
    } else if (same(seen, parseVersion(intent.version))) {
      const version = parseVersion(intent.version);
      state.agree(path, version && { version, bySync: to === 'local' });
    } else if (to === 'sandbox' && state.doubted.has('') && wasLost(seen, intent)) {
      state.agree(path, seen && { version: versionOf(seen) });
    }
  }
  state.unsure = hidden;
  state.touch();
}

/** A crash undoes a write that was not flushed, or leaves its file empty. */
function wasLost(seen: Comparable | undefined, { before }: Intent): boolean {
  return (
    (seen?.kind === 'file' && seen.size === 0) || (before !== undefined && same(seen, parseVersion(before)))
  );
}

function markSuspects(state: AgreedState, sandbox: ScanSnapshot, top: string): void {
  state.doubted.delete(top);
  const paths = new Set(top === '' ? [] : [top]);
  for (const table of [state.entries, sandbox.entries])
    for (const [path] of table.below(top)) paths.add(path);
  for (const path of paths) {
    const seen = sandbox.entries.get(path);
    if (isExcluded(seen)) continue;
    if (seen?.kind === 'opaque') state.doubted.add(path);
    else if (sandbox.shows(path) && !same(seen, state.entries.get(path)?.version)) {
      state.suspects.set(path, seenText(seen));
    }
  }
  state.touch();
}
