// Writes the outcome of a merge to the work tree and the index.
import { statfs } from 'node:fs/promises';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import { megabytes } from '../../sandbox/text';
import { asLines, asRecords, isFile, isSame, listedPaths } from './entries';
import { notMerged, type IndexLock } from './index-lock';
import type { MergePlan, Outcome } from './merge-outcome';
import type { Repository } from './repository';
import { putting, ScratchIndex, updateIndex, type IndexChange } from './scratch-index';

/** Git writes them, so it converts them, and follows no link on the way. */
export async function writeFiles(plan: MergePlan, files: Outcome['files']): Promise<void> {
  const { repository, scratch, staged, workTree } = plan;
  const { index, versions, contents } = workTree;
  const changes = [...files].filter(([path, version]) => !isSame(version, versions.get(path)));
  if (changes.length === 0) return;
  await refuseIfTooLarge(
    repository,
    changes.flatMap(([, version]) => (isFile(version) ? version.id : [])),
  );
  const before = await index.tree();
  const after = new ScratchIndex(repository, scratch);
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
    const rescue = edited.length > 0 ? ` You had uncommitted changes to ${listedPaths(edited)}.` : '';
    throw new SandpiperError(
      'failed',
      `The merge stopped while it was writing files, and your branch has not moved.${rescue} ` +
        `"git restore --source ${before} -- FILE" puts a file back as it was. ${messageOf(cause)}`,
      { cause },
    );
  });
}

/** A small pack can hold very large files. */
async function refuseIfTooLarge(repository: Repository, ids: string[]): Promise<void> {
  const input = asLines(ids);
  const sizes = await repository.lines(['cat-file', '--batch-check=%(objectsize)'], { input });
  const needed = sizes.reduce((sum, size) => sum + (Number(size) || 0), 0);
  const { bavail, bsize } = await statfs(repository.folder);
  if (needed <= bavail * bsize) return;
  throw notMerged(`the files need ${megabytes(needed)}, and the disk has less than that free.`);
}

export async function writeIndex(
  { repository, staged }: MergePlan,
  changes: IndexChange[],
  lock: IndexLock,
): Promise<void> {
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
