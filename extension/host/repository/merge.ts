// `git merge`, for a work tree in which sync may have put some of the incoming changes already.
// All of it is worked out before anything is changed.
import { statfs, writeFile } from 'node:fs/promises';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import { listedBriefly, megabytes } from '../../sandbox/text';
import { countCommits } from './commits';
import {
  asRecords,
  differences,
  emptyTree,
  filtersOf,
  isFile,
  isSame,
  listIndex,
  MODES,
  readable,
  readBlobs,
  type Entry,
  type IndexEntry,
  type Version,
} from './entries';
import { notMerged, type IndexLock } from './index-lock';
import { mergeTrees } from './merge-trees';
import type { Head, Repository } from './repository';
import { putting, ScratchIndex, updateIndex, type IndexChange } from './scratch-index';
import { combine, obstacleTo, readWorkTree, type WorkTree } from './uncommitted';

export interface Incoming {
  commit: string;
  /** A name of it here, for conflict markers. */
  label: string;
  message: string;
  /** Whether the file here is known to be this commit's, but for later edits. */
  hasArrived: (path: string) => boolean;
}

interface Change {
  path: string;
  ours?: Version;
  theirs?: Version;
  /** With markers, in a conflict. */
  merged?: Version;
  /** Its stages. */
  conflict?: Entry[];
}

/** What the work tree and the index are to hold. */
interface Outcome {
  files: Map<string, Version | undefined>;
  index: IndexChange[];
}

export class Merge {
  private leavesOut = false;

  private constructor(
    private readonly repository: Repository,
    private readonly scratch: string,
    private readonly incoming: Incoming,
    private readonly state: {
      head: Head;
      isFastForward: boolean;
      tree: string;
      changes: Change[];
      staged: Map<string, IndexEntry>;
      workTree: WorkTree;
      /** The paths at which the two commits differ. */
      differing: string[];
    },
  ) {}

  /** Adds objects, and changes nothing else. `scratch` is an empty folder. */
  static async plan(repository: Repository, scratch: string, incoming: Incoming): Promise<Merge> {
    const [head, index] = await Promise.all([repository.head(), listIndex(repository)]);
    const unmerged = new Set(index.flatMap(({ path, stage }) => (stage > 0 ? path : [])));
    if (unmerged.size > 0)
      throw notMerged(`git has a conflict in ${named([...unmerged])}. Resolve it first.`);
    const ours = head.commit ?? (await emptyTree(repository));
    const isFastForward = !head.commit || (await countCommits(repository, ours, [incoming.commit])) === 0;
    const { tree, conflicts } = isFastForward
      ? { tree: incoming.commit, conflicts: new Map<string, Entry[]>() }
      : await mergeTrees(repository, scratch, incoming);

    const toTheirs = await differences(repository, 'diff-tree', [ours, incoming.commit]);
    const toMerged = isFastForward ? toTheirs : await differences(repository, 'diff-tree', [ours, tree]);
    const changes = new Map<string, Change>();
    for (const [path, conflict] of conflicts) {
      const kept = conflict.find(({ stage }) => stage === 2);
      changes.set(path, { path, ours: kept, theirs: kept, merged: kept, conflict });
    }
    for (const { path, before, after } of toMerged)
      changes.set(path, { ...changes.get(path), path, ours: before, theirs: before, merged: after });
    for (const { path, after } of toTheirs) {
      const change = changes.get(path);
      if (change) change.theirs = after;
    }

    const staged = new Map(index.map((entry) => [entry.path, entry]));
    const workTree = await readWorkTree(repository, scratch, [...changes.keys()], staged);
    const differing = toTheirs.map(({ path }) => path);
    const state = { head, isFastForward, tree, changes: [...changes.values()], staged, workTree, differing };
    return new Merge(repository, scratch, incoming, state);
  }

  get conflicts(): string[] {
    return this.state.changes.flatMap(({ path, conflict }) => (conflict ? path : []));
  }

  get differing(): string[] {
    return this.state.differing;
  }

  /** The changes that the folder has not had yet, with the targets of those that are links. */
  async unseen(): Promise<{ path: string; target?: string; isEditedHere: boolean }[]> {
    const { changes, workTree } = this.state;
    const knowsModes = this.repository.config.flag('core.filemode') !== false;
    // Having their version is not enough: git follows renames, and so merges changes in from other paths.
    const unseen = changes.filter(({ path, merged }) => {
      const file = workTree.versions.get(path);
      return knowsModes && merged?.mode === MODES.executable
        ? !isSame(file, merged)
        : !hasContentOf(file, merged);
    });
    const links = unseen.flatMap(({ merged }) => (merged?.mode === MODES.link ? merged.id : []));
    const targets = await readBlobs(this.repository, links);
    return unseen.map(({ path, ours, merged }) => ({
      path,
      target: merged?.mode === MODES.link ? targets.get(merged.id)?.toString() : undefined,
      isEditedHere: !hasContentOf(workTree.versions.get(path), ours),
    }));
  }

  /** What the merge does to these paths, as a patch. */
  async *diff(paths: ReadonlySet<string>): AsyncIterable<Uint8Array> {
    const trees = [await this.treeWithout(paths), this.state.tree];
    yield* this.repository.stream(['diff-tree', '-p', '--text', '--no-ext-diff', '--no-textconv', ...trees]);
  }

  /** These paths stay as they are. */
  async leaveOut(paths: ReadonlySet<string>): Promise<void> {
    const { state } = this;
    state.tree = await this.treeWithout(paths);
    state.changes = state.changes.filter(({ path }) => !paths.has(path));
    state.differing = state.differing.filter((path) => !paths.has(path));
    this.leavesOut = true;
  }

  /** The files that come in without having passed through the filter that they have here. */
  async unfiltered(): Promise<Map<string, string>> {
    const { changes, staged } = this.state;
    const known = new Set([...staged.values()].map(({ id }) => id));
    const paths = changes.filter(({ merged }) => isFile(merged) && !known.has(merged.id));
    return filtersOf(
      this.repository,
      paths.map(({ path }) => path),
    );
  }

  /** The lock was taken before the plan. A merge that was cut short finds its own files in place when it is run again. */
  async apply(lock: IndexLock): Promise<void> {
    const { repository, incoming } = this;
    const { head } = this.state;
    const outcome = await this.outcome();
    const commit = this.conflicts.length > 0 ? undefined : await this.commit();
    await this.writeFiles(outcome.files);
    await this.writeIndex(outcome.index, lock);
    if (head.commit) await repository.git(['update-ref', 'ORIG_HEAD', head.commit]);
    if (commit) {
      await repository.git([
        'update-ref',
        '-m',
        `merge ${incoming.label}`,
        'HEAD',
        commit,
        head.commit ?? '',
      ]);
      return;
    }
    const files = await repository.locate('MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE');
    await writeFile(files.MERGE_MSG, `${incoming.message}\n`);
    await writeFile(files.MERGE_MODE, 'no-ff');
    await writeFile(files.MERGE_HEAD, `${incoming.commit}\n`);
  }

  private async treeWithout(paths: ReadonlySet<string>): Promise<string> {
    const index = new ScratchIndex(this.repository, this.scratch);
    await index.git(['read-tree', this.state.tree]);
    const changes = this.state.changes.filter(({ path }) => paths.has(path));
    await index.update(changes.map(({ path, ours }) => putting(path, ours)));
    return index.tree();
  }

  private async commit(): Promise<string> {
    const { repository, incoming } = this;
    const { head, tree, isFastForward } = this.state;
    if (isFastForward && !this.leavesOut) return incoming.commit;
    const parents = [head.commit, incoming.commit].flatMap((id) => (id ? ['-p', id] : []));
    try {
      return await repository.git(['commit-tree', ...parents, '-m', incoming.message, `${tree}^{tree}`]);
    } catch (error) {
      if (repository.author) throw error;
      throw notMerged(
        'git has no name for the merge commit. Set user.name and user.email with "git config".',
      );
    }
  }

  /** Throws if uncommitted work is in the way. */
  private async outcome(): Promise<Outcome> {
    const { repository, incoming } = this;
    const { head, changes, staged, workTree } = this.state;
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
      const combined = conflict ? undefined : await combine(repository, this.scratch, [mine, base, merged]);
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
        `it would overwrite uncommitted changes to ${named([...clashes])}. ` +
          'Commit them, then merge again.',
      );
    }
    await this.refuseIfStaged(index);
    return { files, index };
  }

  /** They would end up in the commit that resolves the conflict, and `git merge --abort` would discard them. */
  private async refuseIfStaged(index: IndexChange[]): Promise<void> {
    if (this.conflicts.length === 0) return;
    const merged = new Map(this.state.changes.map(({ path, merged }) => [path, merged]));
    const staged = await differences(this.repository, 'diff-index', ['--cached', 'HEAD']);
    const own = [
      ...staged.filter(({ path }) => !merged.has(path)),
      ...index.filter(({ path, entries: [entry] }) => !entry?.stage && !isSame(entry, merged.get(path))),
    ];
    if (own.length === 0) return;
    throw notMerged(
      `it has a conflict and you have staged changes to ${named(own.map(({ path }) => path))}. ` +
        'Commit or unstage them, then merge again.',
    );
  }

  /** Git writes them, so it converts them, and follows no link on the way. */
  private async writeFiles(files: Outcome['files']): Promise<void> {
    const { staged, workTree } = this.state;
    const { index, versions, contents } = workTree;
    const changes = [...files].filter(([path, version]) => !isSame(version, versions.get(path)));
    if (changes.length === 0) return;
    await this.refuseIfTooLarge(changes.flatMap(([, version]) => (isFile(version) ? version.id : [])));
    const before = await index.tree();
    const after = new ScratchIndex(this.repository, this.scratch);
    await after.git(['read-tree', before]);
    await after.update(
      changes.map(([path, version]) =>
        putting(path, version && { ...version, id: contents.get(version.id) ?? version.id }),
      ),
    );
    await index.git(['read-tree', '-m', '-u', before, await after.tree()]).catch((cause: unknown) => {
      // Git empties a file before it writes it, so a full disk can leave an edit only among the objects.
      const edited = changes.flatMap(([path]) =>
        versions.has(path) && !isSame(versions.get(path), staged.get(path)) ? path : [],
      );
      const rescue = edited.length > 0 ? ` You had uncommitted changes to ${named(edited)}.` : '';
      throw new SandpiperError(
        'failed',
        `The merge stopped while it was writing files, and your branch has not moved.${rescue} ` +
          `"git restore --source ${before} -- FILE" puts a file back as it was. ${messageOf(cause)}`,
        { cause },
      );
    });
  }

  /** A small pack can hold very large files. */
  private async refuseIfTooLarge(ids: string[]): Promise<void> {
    const { repository } = this;
    const input = ids.map((id) => `${id}\n`).join('');
    const sizes = await repository.lines(['cat-file', '--batch-check=%(objectsize)'], { input });
    const needed = sizes.reduce((sum, size) => sum + (Number(size) || 0), 0);
    const { bavail, bsize } = await statfs(repository.folder);
    if (needed <= bavail * bsize) return;
    throw notMerged(`the files need ${megabytes(needed)}, and the disk has less than that free.`);
  }

  private async writeIndex(changes: IndexChange[], lock: IndexLock): Promise<void> {
    const { repository } = this;
    const { staged } = this.state;
    await updateIndex(repository, changes, lock.run);
    const entries = changes.flatMap(({ entries }) => entries.filter(({ stage }) => stage === 0));
    for (const [flag, option] of [
      ['skipWorktree', '--skip-worktree'],
      ['assumeUnchanged', '--assume-unchanged'],
    ] as const) {
      const paths = entries.flatMap(({ path }) => (staged.get(path)?.[flag] ? path : []));
      if (paths.length > 0)
        await repository.git(['update-index', option, '-z', '--stdin'], {
          ...lock.run,
          input: asRecords(paths),
        });
    }
    // Without it, `git merge --abort` takes the new files for changed.
    await repository.git(['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh'], {
      ...lock.run,
      highestCode: 1,
    });
    await lock.commit();
  }
}

/** The executable bit aside. */
function hasContentOf(file: Version | undefined, version: Version | undefined): boolean {
  return file?.id === version?.id && isFile(file) === isFile(version);
}

function named(paths: string[]): string {
  return listedBriefly(paths.map(readable));
}
