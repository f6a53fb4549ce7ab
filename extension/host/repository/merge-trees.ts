// Merges two commits as git would, without touching the index or the work tree.
import { mkdtemp } from 'node:fs/promises';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import { asRecords, parseEntry, type Entry } from './entries';
import { notMerged } from './index-lock';
import type { Repository } from './repository';
import { putting, ScratchIndex } from './scratch-index';

export interface MergedTree {
  /** Its files have markers where they conflict. */
  tree: string;
  /** The stages of each. */
  conflicts: Map<string, Entry[]>;
}

/** Into `HEAD`. The markers show `label`, if that still names the commit. */
export async function mergeTrees(
  repository: Repository,
  scratch: string,
  { commit, label }: { commit: string; label: string },
): Promise<MergedTree> {
  const [version, bases, labelled] = await Promise.all([
    repository.git(['version']),
    repository.lines(['merge-base', '--all', 'HEAD', commit], { highestCode: 1 }),
    repository.git(['rev-parse', '-q', '--verify', label], { highestCode: 1 }),
  ]);
  if (bases.length === 0) {
    throw notMerged(`${label} has no history in common with your branch.`);
  }
  const theirs = labelled === commit ? label : commit;
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  const [tree, ...stages] =
    major > 2 || minor >= 38
      ? await repository.records(['merge-tree', '--write-tree', '-z', '--no-messages', 'HEAD', theirs], {
          highestCode: 1,
        })
      : await mergeInEmptyFolder(repository, scratch, bases, theirs);
  if (!tree) throw new SandpiperError('failed', `git could not merge ${label}.`);
  const conflicts = new Map<string, Entry[]>();
  for (const entry of stages.filter(Boolean).map(parseEntry))
    conflicts.set(entry.path, [...(conflicts.get(entry.path) ?? []), entry]);
  return { tree, conflicts };
}

/** Answers as `merge-tree` does since git 2.38. Git writes only the files that change, and misses no others. */
async function mergeInEmptyFolder(
  repository: Repository,
  scratch: string,
  bases: string[],
  theirs: string,
): Promise<string[]> {
  const index = new ScratchIndex(repository, scratch);
  const run = { ...index.run, workTree: await mkdtemp(path.join(scratch, 'tree-')) };
  await index.git(['read-tree', 'HEAD']);
  await repository.git(['merge-recursive', ...bases, '--', 'HEAD', theirs], { ...run, highestCode: 1 });
  const stages = await repository.records(['ls-files', '-z', '--unmerged'], run);
  const entries = stages.map(parseEntry);
  const paths = new Set(entries.map((entry) => entry.path));
  const written = new Set(
    await repository.records(['ls-files', '-z', '--others'], {
      ...run,
      index: path.join(scratch, 'no-index'),
    }),
  );
  // Where it wrote nothing, as for a binary file, ours stays.
  const ours = new Map(entries.filter(({ stage }) => stage === 2).map((entry) => [entry.path, entry]));
  await index.update([...paths].map((at) => putting(at, ours.get(at))));
  const input = asRecords([...paths].filter((at) => written.has(at)));
  await repository.git(['update-index', '--add', '--replace', '-z', '--stdin'], { ...run, input });
  return [await index.tree(), ...stages];
}
