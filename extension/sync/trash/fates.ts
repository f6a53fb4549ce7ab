import { nameOf } from '../../sandbox/paths';
import type { AgreedState } from '../state/agreed-state';
import { versionText } from '../state/entries';
import type { Fate, ReplacedFile } from './stash';

/** What a file keeps when it moves. Every empty file equals every other, so only its name can show a move. */
function likenessOf(path: string, { size, hash }: { size: number; hash?: string }): string | undefined {
  return size === 0 ? `${hash}/${nameOf(path)}` : hash;
}

/** What became of local files that a pass has replaced, going by what is agreed now. */
export function fatesOf(replaced: readonly ReplacedFile[], { entries }: AgreedState): (path: string) => Fate {
  const deleted = new Map<string, string | undefined>();
  for (const { path, entry, author } of replaced) {
    if (author === 'user' && !entries.get(path) && entry?.kind === 'file')
      deleted.set(path, likenessOf(path, entry));
  }
  const fromSandbox = new Set<string | undefined>();
  for (const [path, { version, bySync }] of deleted.size > 0 ? entries.below() : []) {
    if (bySync && version.kind === 'file') fromSandbox.add(likenessOf(path, version));
  }
  return (path) => ({
    replacedBy: versionText(entries.get(path)?.version),
    moved: fromSandbox.has(deleted.get(path)) || undefined,
  });
}
