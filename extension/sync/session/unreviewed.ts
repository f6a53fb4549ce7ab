// A held change ends when the local file comes to equal it, as when another sandbox's same fix is accepted. If the
// user then takes that back, this sandbox's change was never judged: it is held again, and not overwritten.
import type { Side } from '../../sandbox/sync';
import type { Place, Plan } from '../plan/plan';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import { parseVersion, same, versionText } from '../state/entries';

/** Takes in what a plan has found both sides to agree on. */
export function agreeOn(
  state: AgreedState,
  agreements: Plan['agreements'],
  wasHeld: (path: string) => boolean,
) {
  for (const [path, agreed] of agreements) {
    const before = state.entries.get(path)?.version;
    state.agree(path, agreed);
    if (!same(before, agreed?.version) && wasHeld(path)) state.unreviewed.set(path, versionText(before));
  }
}

/** The files that `holdAgain` must know the hashes of. */
export function unhashedUnreviewed(state: AgreedState, local: ScanSnapshot): Place[] {
  return [...state.unreviewed.keys()].flatMap((path) =>
    local.needsHash(path) ? { path, side: local.side } : [],
  );
}

export function holdAgain(state: AgreedState, { local }: Record<Side, ScanSnapshot>): void {
  for (const [path, text] of state.unreviewed) {
    const [seen, version] = [local.entries.get(path), parseVersion(text)];
    if (seen?.kind === 'opaque' || !local.shows(path) || !same(seen, version)) continue;
    state.agree(path, version && { version });
    state.unreviewed.delete(path);
  }
}
