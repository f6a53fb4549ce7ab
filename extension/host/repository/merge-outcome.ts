// Works out what the work tree and the index hold after a merge, with the user's uncommitted work carried over.
import {
  differences,
  hasContentOf,
  isFile,
  isSame,
  listedPaths,
  MODES,
  type Entry,
  type IndexEntry,
  type Version,
} from './entries';
import { notMerged } from './index-lock';
import type { Head, Repository } from './repository';
import { putting, type IndexChange } from './scratch-index';
import { combine, obstacleTo, type WorkTree } from './uncommitted';

export interface Incoming {
  commit: string;
  /** A name of it here, for conflict markers. */
  label: string;
  message: string;
  /** How many more files and folders it may have than `HEAD`. */
  maxFiles: number;
  /** Whether the file here is known to be this commit's, but for later edits. */
  hasArrived: (path: string) => boolean;
}

export interface Change {
  path: string;
  ours?: Version;
  theirs?: Version;
  /** In a conflict, it has the markers. */
  merged?: Version;
  /** The stages that the index gets, if the path conflicts. */
  conflict?: Entry[];
}

/** What a merge changes, and what was found at those paths. */
export interface MergePlan {
  repository: Repository;
  /** A folder for temporary files. */
  scratch: string;
  incoming: Incoming;
  head: Head;
  changes: Change[];
  staged: Map<string, IndexEntry>;
  workTree: WorkTree;
}

/** What the work tree and the index are to hold. */
export interface Outcome {
  files: Map<string, Version | undefined>;
  index: IndexChange[];
}

/** Throws if uncommitted work is in the way. */
export async function outcomeOf(plan: MergePlan): Promise<Outcome> {
  const { repository, scratch, incoming, head, changes, staged, workTree } = plan;
  const range = [incoming.commit, ...(head.commit ? ['--not', head.commit] : [])];
  const committed = new Set(
    await repository.lines(['rev-list', '--objects', '--no-object-names', '--missing=allow-any', ...range]),
  );
  const files: Outcome['files'] = new Map();
  const index: IndexChange[] = [];
  const clashes = new Set<string>();
  const carryOver = async (mine: Version | undefined, change: Change, base: Version | undefined) => {
    const { path, ours, theirs, merged, conflict } = change;
    if ([ours, theirs, merged].some((one) => hasContentOf(mine, one)) || (mine && committed.has(mine.id))) {
      const hasOwnMode = isFile(mine) && mine.mode !== ours?.mode && mine.mode !== theirs?.mode;
      return hasOwnMode && isFile(merged) ? { ...merged, mode: mine.mode } : merged;
    }
    if (!conflict && isSame(base, merged)) return mine;
    const combined = conflict ? undefined : await combine(repository, scratch, [mine, base, merged]);
    if (!combined) clashes.add(path);
    return combined;
  };

  for (const change of changes) {
    const { path, ours, theirs, conflict } = change;
    const [file, entry] = [workTree.versions.get(path), staged.get(path)];
    const base = incoming.hasArrived(path) ? theirs : ours;
    const isLeftOut = !file && entry?.skipWorktree && !conflict;
    if (!isLeftOut) files.set(path, await carryOver(file, change, base));
    const mine = entry?.intentToAdd ? ours : entry;
    const next = await carryOver(mine, change, isSame(mine, file) ? base : ours);
    index.push(conflict ? { path, entries: conflict } : putting(path, next));
  }

  const leaving = new Set([...files].flatMap(([path, version]) => (version ? [] : path)));
  for (const [path, version] of files) {
    if (!version || isSame(version, workTree.versions.get(path))) continue;
    const obstacle = obstacleTo(repository, path, leaving);
    const isOwnFolder = version.mode === MODES.submodule && obstacle?.startsWith(`${path}/`);
    if (obstacle && !isOwnFolder) clashes.add(obstacle);
  }
  if (clashes.size > 0) {
    throw notMerged(
      `it would overwrite uncommitted changes to ${listedPaths([...clashes])}. ` +
        'Commit them, then merge again.',
    );
  }
  await refuseIfStaged(plan, index);
  return { files, index };
}

/** Staged changes would end up in the commit that resolves a conflict, and `git merge --abort` would discard them. */
async function refuseIfStaged({ repository, changes }: MergePlan, index: IndexChange[]): Promise<void> {
  if (!changes.some(({ conflict }) => conflict)) return;
  const merged = new Map(changes.map(({ path, merged }) => [path, merged]));
  const staged = await differences(repository, 'diff-index', ['--cached', 'HEAD']);
  const own = [
    ...staged.filter(({ path }) => !merged.has(path)),
    ...index.filter(({ path, entries: [entry] }) => !entry?.stage && !isSame(entry, merged.get(path))),
  ];
  if (own.length === 0) return;
  throw notMerged(
    `it has a conflict and you have staged changes to ${listedPaths(own.map(({ path }) => path))}. ` +
      'Commit or unstage them, then merge again.',
  );
}
