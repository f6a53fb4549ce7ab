// A tree can name one subtree many times, so a pack of a kilobyte can hold a billion paths.
import { count } from '../../sandbox/text';
import { notMerged } from './index-lock';
import type { Repository } from './repository';

/** Call this before comparing or merging the two: for that, git holds every changed path in memory. */
export async function refuseIfTooMany(
  repository: Repository,
  ours: string,
  theirs: string,
  maxFiles: number,
): Promise<void> {
  const most = (await countPaths(repository, ours, Infinity)) + maxFiles;
  if ((await countPaths(repository, theirs, most)) <= most) return;
  throw notMerged(
    `it would add more than ${count(maxFiles, 'file')}, the limit maxFiles. Remove some in the sandbox, and commit again.`,
  );
}

/** With folders. It stops soon after `most`. */
async function countPaths(repository: Repository, tree: string, most: number): Promise<number> {
  let paths = 0;
  for await (const part of repository.stream(['ls-tree', '-r', '-t', '-z', '--name-only', tree])) {
    for (let at = part.indexOf(0); at >= 0; at = part.indexOf(0, at + 1)) paths++;
    if (paths > most) break;
  }
  return paths;
}
