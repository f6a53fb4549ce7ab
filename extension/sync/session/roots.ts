// Notices that a root is no longer the folder that was synced: its disk was unmounted, or a copy was put in its place.
import { isTrouble, type Files } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import type { Place, Step } from '../plan/plan';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import { isExcluded, same, versionText, type Agreed } from '../state/entries';

export class ReplacedRoot extends Error {
  constructor() {
    super('The local root is another folder than it was.');
  }
}

/** Undefined where the root is missing, or the side cannot tell. */
export async function rootIdentity(files: Files): Promise<string | undefined> {
  const [root] = await files.stat(['']);
  return root && !isTrouble(root) && root.kind === 'folder' ? root.identity : undefined;
}

export function isAnotherRoot(state: AgreedState, side: Side, identity: string | undefined): boolean {
  const known = state.roots[side];
  if (known === undefined || identity === undefined || identity === known) return false;
  // Of identities that two transports have found in different ways, only the inodes can be compared.
  const [was, is] = [known, identity].map((text) => /^(\d+)([:#])/.exec(text));
  return !was || !is || was[1] !== is[1] || was[2] === is[2];
}

/** The files that `lacksAgreed` must know the hashes of. */
export function unhashedAgreed(state: AgreedState, snapshot: ScanSnapshot): Place[] {
  return [...state.entries.below()].flatMap(([path]) =>
    snapshot.needsHash(path) ? { path, side: snapshot.side } : [],
  );
}

/** If not, the new root is as good as the old. That is so after a remount on a disk whose inodes do not last. */
export function lacksAgreed(state: AgreedState, snapshot: ScanSnapshot): boolean {
  return [...state.entries.below()].some(([path, { version }]) => {
    const seen = snapshot.entries.get(path);
    return seen?.kind !== 'opaque' && !isExcluded(seen) && snapshot.shows(path) && !same(seen, version);
  });
}

export type AgreedBefore = ReadonlyMap<string, Agreed | undefined>;

/** What is agreed now at the paths that these steps will change on the local side. */
export function agreedBefore(state: AgreedState, steps: readonly Step[]): AgreedBefore {
  return new Map(steps.flatMap(({ path, to }) => (to === 'local' ? [[path, state.entries.get(path)]] : [])));
}

/** For steps that may have been taken in the wrong root. The right one will show which were, as after a kill. */
export function doubtSteps(state: AgreedState, steps: readonly Step[], before: AgreedBefore): void {
  for (const { path, to } of steps)
    state.unsure.push({ path, to, version: versionText(state.entries.get(path)?.version) });
  for (const { path } of steps.toReversed()) state.agree(path, before.get(path));
}
