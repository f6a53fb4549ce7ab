// `git merge`, for a work tree in which sync may have put some of the incoming changes already.
// All of it is worked out before anything is changed.
import { writeFile } from 'node:fs/promises';
import { countCommits } from './commits';
import {
  differences,
  emptyTree,
  filtersOf,
  hasContentOf,
  isFile,
  isSame,
  listedPaths,
  listIndex,
  MODES,
  readBlobs,
  type Entry,
} from './entries';
import { notMerged, type IndexLock } from './index-lock';
import { outcomeOf, type Change, type Incoming, type MergePlan } from './merge-outcome';
import { refuseIfTooMany } from './merge-size';
import { mergeTrees } from './merge-trees';
import { writeFiles, writeIndex } from './merge-writing';
import type { Repository } from './repository';
import { putting, ScratchIndex } from './scratch-index';
import { readWorkTree } from './uncommitted';

interface State extends MergePlan {
  isFastForward: boolean;
  tree: string;
  /** The paths at which the two commits differ. */
  differing: string[];
}

export class Merge {
  private leavesOut = false;

  private constructor(private readonly state: State) {}

  /** Adds objects, and changes nothing else. `scratch` is an empty folder. */
  static async plan(repository: Repository, scratch: string, incoming: Incoming): Promise<Merge> {
    const [head, index] = await Promise.all([repository.head(), listIndex(repository)]);
    const unmerged = new Set(index.flatMap(({ path, stage }) => (stage > 0 ? path : [])));
    if (unmerged.size > 0)
      throw notMerged(`git has a conflict in ${listedPaths([...unmerged])}. Resolve it first.`);
    const ours = head.commit ?? (await emptyTree(repository));
    await refuseIfTooMany(repository, ours, incoming.commit, incoming.maxFiles);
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
    const plan = { repository, scratch, incoming, head, changes: [...changes.values()], staged, workTree };
    return new Merge({ ...plan, isFastForward, tree, differing });
  }

  get conflicts(): string[] {
    return this.state.changes.flatMap(({ path, conflict }) => (conflict ? path : []));
  }

  get differing(): string[] {
    return this.state.differing;
  }

  /** The changes that the folder has not had yet, with the targets of those that are links. */
  async unseen(): Promise<{ path: string; target?: string; isEditedHere: boolean }[]> {
    const { repository, changes, workTree } = this.state;
    const knowsModes = repository.config.flag('core.filemode') !== false;
    // Having their version is not enough: git follows renames, and so merges changes in from other paths.
    const unseen = changes.filter(({ path, merged }) => {
      const file = workTree.versions.get(path);
      return knowsModes && merged?.mode === MODES.executable
        ? !isSame(file, merged)
        : !hasContentOf(file, merged);
    });
    const links = unseen.flatMap(({ merged }) => (merged?.mode === MODES.link ? merged.id : []));
    const targets = await readBlobs(repository, links);
    return unseen.map(({ path, ours, merged }) => ({
      path,
      target: merged?.mode === MODES.link ? targets.get(merged.id)?.toString() : undefined,
      isEditedHere: !hasContentOf(workTree.versions.get(path), ours),
    }));
  }

  /** What the merge does to these paths, as a patch. */
  async *diff(paths: ReadonlySet<string>): AsyncIterable<Uint8Array> {
    const { repository, tree } = this.state;
    const trees = [await this.treeWithout(paths), tree];
    yield* repository.stream(['diff-tree', '-p', '--text', '--no-ext-diff', '--no-textconv', ...trees]);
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
  async unfiltered(): Promise<string[]> {
    const { repository, changes, staged } = this.state;
    const known = new Set([...staged.values()].map(({ id }) => id));
    const paths = changes.flatMap(({ path, merged }) =>
      isFile(merged) && !known.has(merged.id) ? path : [],
    );
    return [...(await filtersOf(repository, paths)).keys()];
  }

  /** The lock was taken before the plan. A merge that was cut short finds its own files in place when it is run again. */
  async apply(lock: IndexLock): Promise<void> {
    const { state } = this;
    const { repository, incoming, head } = state;
    const outcome = await outcomeOf(state);
    const commit = this.conflicts.length > 0 ? undefined : await this.commit();
    await writeFiles(state, outcome.files);
    await writeIndex(state, outcome.index, lock);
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
    const index = new ScratchIndex(this.state.repository, this.state.scratch);
    await index.git(['read-tree', this.state.tree]);
    const changes = this.state.changes.filter(({ path }) => paths.has(path));
    await index.update(changes.map(({ path, ours }) => putting(path, ours)));
    return index.tree();
  }

  private async commit(): Promise<string> {
    const { repository, incoming, head, tree, isFastForward } = this.state;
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
}
