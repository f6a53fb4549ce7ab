// The user's uncommitted work at the paths that a merge changes, and how it is carried over the merge.
import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { ancestorsOf } from '../../sandbox/paths';
import {
  asRecords,
  filtersOf,
  isFile,
  isUntouched,
  listIndex,
  locationOf,
  MODES,
  statOf,
  type IndexEntry,
  type Version,
} from './entries';
import type { Repository } from './repository';
import { putting, ScratchIndex } from './scratch-index';

export interface WorkTree {
  /** Holds the files as they were found, so git refuses to replace one that has changed since. */
  index: ScratchIndex;
  versions: Map<string, Version>;
  /** What a filter made of a stored file, by their ids, so that a moved file is written as it was. */
  contents: Map<string, string>;
}

/** What `git add` would stage at each path. The files become objects, so none of them can be lost after this. */
export async function readWorkTree(
  repository: Repository,
  scratch: string,
  paths: string[],
  staged: ReadonlyMap<string, IndexEntry>,
): Promise<WorkTree> {
  const isBeyondFile = (at: string) =>
    ancestorsOf(at).some((folder) => statOf(repository, folder)?.isDirectory() === false);
  const found = paths.flatMap((at) => {
    const stat = isBeyondFile(at) ? undefined : statOf(repository, at);
    return stat ? { at, stat } : [];
  });
  const files = found.filter(({ stat }) => stat.isFile() || stat.isSymbolicLink()).map(({ at }) => at);
  const submodules = found
    .filter(({ at, stat }) => stat.isDirectory() && staged.get(at)?.mode === MODES.submodule)
    .map(({ at }) => at);

  const index = new ScratchIndex(repository, scratch);
  // How git reads a file's mode and line endings depends on what is staged there.
  await index.update([...files, ...submodules].map((at) => putting(at, staged.get(at))));
  await index.git(['update-index', '--add', '--replace', '-z', '--stdin'], asRecords(files));
  const versions = new Map<string, Version>(
    (await listIndex(repository, index.run)).map((entry) => [entry.path, entry]),
  );
  const contents = new Map<string, string>();
  for (const at of (await filtersOf(repository, files)).keys()) {
    const [entry, file] = [staged.get(at), versions.get(at)];
    if (!entry || !file || !isUntouched(repository, entry)) continue;
    contents.set(entry.id, file.id);
    versions.set(at, entry);
  }
  return { index, versions, contents };
}

/** What stands where a file is to be written, and is not among the paths that the merge takes away. */
export function obstacleTo(
  repository: Repository,
  at: string,
  leaving: ReadonlySet<string>,
): string | undefined {
  for (const folder of ancestorsOf(at).reverse()) {
    const stat = statOf(repository, folder);
    if (!stat?.isDirectory()) return stat && !leaving.has(folder) ? folder : undefined;
  }
  const stat = statOf(repository, at);
  if (!stat || stat.isFile() || stat.isSymbolicLink()) return undefined;
  if (!stat.isDirectory()) return at;
  for (const entry of readdirSync(locationOf(repository, at), { encoding: 'latin1' })) {
    const below = `${at}/${entry}`;
    const isFolder = statOf(repository, below)?.isDirectory();
    const obstacle = isFolder
      ? obstacleTo(repository, below, leaving)
      : leaving.has(below)
        ? undefined
        : below;
    if (obstacle) return obstacle;
  }
  return undefined;
}

/** The changes from `base` to `mine` and to `merged` in one file, unless they overlap. */
export async function combine(
  repository: Repository,
  scratch: string,
  [mine, base, merged]: (Version | undefined)[],
): Promise<Version | undefined> {
  if (!isFile(mine) || !isFile(base) || !isFile(merged)) return undefined;
  const files = await Promise.all(
    [mine, base, merged].map(async ({ id }) => {
      const file = path.join(scratch, randomUUID());
      await writeFile(file, repository.stream(['cat-file', 'blob', id]));
      return file;
    }),
  );
  // It fails if there is a conflict, and for a binary file.
  const content = await repository.bytes(['merge-file', '--stdout', ...files]).catch(() => undefined);
  if (!content) return undefined;
  const id = await repository.git(['hash-object', '-w', '--stdin'], { input: content });
  return { id, mode: mine.mode === base.mode ? merged.mode : mine.mode };
}
