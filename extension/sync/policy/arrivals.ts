// Judges changes that come from a sandbox in its commits, which may hold other things than its workspace does.
import { ancestorsOf } from '../../sandbox/paths';
import type { Seen } from '../state/entries';
import { PathTable } from '../state/path-table';
import type { SideView } from './held-targets';
import { isGitName, isSecretPath } from './names';
import type { Protection } from './protection';

/** A path that would be written or deleted. */
export interface Arrival {
  path: string;
  /** If it would be a link. */
  target?: string;
}

export function holdsOn(
  arrivals: readonly Arrival[],
  protectionAgainst: (sandbox: SideView) => Protection,
): Map<string, string> {
  const entries = new PathTable<Seen>();
  const unstamped = { stamp: '', racy: false };
  for (const { path, target } of arrivals) {
    if (target !== undefined) entries.set(path, { kind: 'link', target, ...unstamped });
    else if (!entries.get(path))
      entries.set(path, { kind: 'file', size: 0, executable: false, ...unstamped });
    for (const folder of ancestorsOf(path)) if (!entries.get(folder)) entries.set(folder, { kind: 'folder' });
  }
  const links = arrivals.flatMap(({ path, target }) => (target === undefined ? [] : path));
  const protection = protectionAgainst({ entries, signposts: () => links });

  const reasonFor = ({ path, target }: Arrival) => {
    if (isSecretPath(path)) return 'It looks like a secret';
    if (path.split('/').some(isGitName)) return 'It has a name that some disks take for .git';
    const refusal = target === undefined ? undefined : protection.linkRefusal(path, target, 'sandbox');
    return refusal ? `It ${refusal}` : protection.holdReason(path);
  };
  const holds = new Map<string, string>();
  for (const arrival of arrivals) {
    const reason = reasonFor(arrival);
    if (reason) holds.set(arrival.path, reason);
  }
  return holds;
}
