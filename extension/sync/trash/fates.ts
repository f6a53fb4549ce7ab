import { nameOf } from '../../sandbox/paths';
import type { AgreedState } from '../state/agreed-state';
import { versionText } from '../state/entries';
import type { Fate, ReplacedFile } from './stash';

/** What became of local files that a pass has replaced, going by what is agreed now. */
export function fatesOf(replaced: readonly ReplacedFile[], { entries }: AgreedState): (path: string) => Fate {
  const deleted = new Map<string, { hash: string; isEmpty: boolean }>();
  for (const { path, entry, author } of replaced) {
    if (author === 'user' && !entries.get(path) && entry?.kind === 'file' && entry.hash)
      deleted.set(path, { hash: entry.hash, isEmpty: entry.size === 0 });
  }
  const namesFromSandbox = new Map<string, Set<string>>();
  for (const [path, { version, bySync }] of deleted.size > 0 ? entries.below() : []) {
    if (!bySync || version.kind !== 'file') continue;
    namesFromSandbox.set(version.hash, (namesFromSandbox.get(version.hash) ?? new Set()).add(nameOf(path)));
  }
  const hasMoved = (path: string) => {
    const file = deleted.get(path);
    const names = file && namesFromSandbox.get(file.hash);
    // Every empty file equals every other, so only its name can show a move.
    return names !== undefined && (!file?.isEmpty || names.has(nameOf(path)));
  };
  return (path) => ({
    replacedBy: versionText(entries.get(path)?.version),
    moved: hasMoved(path) || undefined,
  });
}
