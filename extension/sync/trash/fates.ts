import type { AgreedState } from '../state/agreed-state';
import { versionText } from '../state/entries';
import type { Fate, ReplacedFile } from './stash';

/** What became of local files that a pass has replaced, going by what is agreed now. */
export function fatesOf(replaced: readonly ReplacedFile[], { entries }: AgreedState): (path: string) => Fate {
  const deleted = new Map<string, string>();
  for (const { path, entry, author } of replaced) {
    // Every empty file equals every other, which shows no move.
    if (author === 'user' && !entries.get(path) && entry?.kind === 'file' && entry.size > 0 && entry.hash)
      deleted.set(path, entry.hash);
  }
  const fromSandbox = new Set<string | undefined>();
  for (const [, { version, bySync }] of deleted.size > 0 ? entries.below() : []) {
    if (bySync && version.kind === 'file') fromSandbox.add(version.hash);
  }
  return (path) => ({
    replacedBy: versionText(entries.get(path)?.version),
    moved: fromSandbox.has(deleted.get(path)) || undefined,
  });
}
