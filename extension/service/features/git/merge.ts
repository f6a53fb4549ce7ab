// Brings the sandbox's commits into the current branch, and leaves sync and the sandbox's git in agreement with it.
import type { HeldMerge, MergeResult } from '../../../client/git';
import { countCommits } from '../../../host/repository/commits';
import { readable } from '../../../host/repository/entries';
import { IndexLock } from '../../../host/repository/index-lock';
import { Merge } from '../../../host/repository/merge';
import { messageOf, SandpiperError } from '../../../sandbox/errors';
import { DEFAULT_LIMITS } from '../../../sync/policy/limits';
import { pendingTest } from './commit-pending';
import type { GitContext } from './context';
import { fetchCommits } from './fetch';
import { followBranch } from './send';
import { isHead, lacking, type Tip, type Tips } from './tips';

const LONGEST_DIFF_BYTES = 2 ** 20;
const NOT_IN_DIFF = "It is in the commits, but not among the agent's changed files";

/** The paths at which the workspace is not as in this commit. It prints nothing if another is checked out. */
const LIST_UNCOMMITTED = `
[ "$(git rev-parse HEAD)" = "$1" ] || exit 0
printf 'at\\0'
git --no-optional-locks status --porcelain -z --no-renames --untracked-files=all --ignore-submodules`;

export interface MergeRequest {
  /** A branch of the sandbox's. By default, what it has checked out. */
  branch?: string;
  /** The commit whose held changes the user has seen. */
  accept?: string;
  withoutHeld?: boolean;
}

export async function mergeCommits(context: GitContext, request: MergeRequest): Promise<MergeResult> {
  const { sandbox, engine, repository, task, uses } = context;
  await context.settle();
  const { tips, fetched } = await fetchCommits(context);

  task.progress('Merging');
  // No sandbox's sync writes the folder meanwhile, and no other merge does.
  const merged = await uses.sync.shared.for(repository.folder).inTurn(sandbox.log.write, () => {
    task.signal.throwIfAborted();
    return context.withScratchFolder((scratch) =>
      IndexLock.during(repository, (lock) => mergeTip(context, scratch, lock, tips, request)),
    );
  });
  const { result, settle } = merged;
  if (result.outcome === 'held' || result.outcome === 'other-branch') return result;

  let warning: string | undefined;
  try {
    await settle?.();
    if (result.outcome !== 'conflict') warning = await followBranch(context);
  } catch (error) {
    warning = `${sandbox.name} could not be brought up to date: ${messageOf(error)}`;
  }
  const submodules = fetched.filter(({ submodule }) => submodule);
  return { ...result, unsynced: engine.sandboxOnly().unsynced.length, submodules, warning };
}

async function mergeTip(
  context: GitContext,
  scratch: string,
  lock: IndexLock,
  tips: Tips,
  request: MergeRequest,
): Promise<{ result: MergeResult; settle?: () => Promise<void> }> {
  const { sandbox, engine, repository } = context;
  const { branch: into = 'HEAD', commit: head } = await repository.head();
  const ours = head ? [head] : [];
  const isMeant = (tip: Tip) => (request.branch ? tip.isBranch && tip.name === request.branch : isHead(tip));
  if (request.branch && !tips.own.some(isMeant))
    throw new SandpiperError(
      'not-found',
      `${sandbox.name} has no branch named ${JSON.stringify(request.branch)}.`,
    );
  const unmerged = await lacking(repository, tips, ours);
  const tip = unmerged.find(isMeant);
  if (!tip) {
    // Another branch may be an abandoned try, so it is never taken unasked.
    const branches = request.branch ? [] : unmerged.flatMap(({ isBranch, name }) => (isBranch ? name : []));
    return {
      result: branches.length > 0 ? { outcome: 'other-branch', branches } : { outcome: 'up-to-date', into },
    };
  }

  const { commit } = tip;
  const pointing = ['for-each-ref', `--points-at=${commit}`, '--format=%(refname:short)', 'refs/heads'];
  const [label = commit] = await repository.lines(pointing);
  const isCheckedOut = tips.own.some((one) => isHead(one) && one.commit === commit);
  const merge = await Merge.plan(repository, scratch, {
    commit,
    label,
    message: `Merge the commits of sandbox ${sandbox.name}`,
    maxFiles: sandbox.record.sync?.limits?.maxFiles ?? DEFAULT_LIMITS.maxFiles,
    hasArrived: (path) => isCheckedOut && engine.isInSync(readable(path)),
  });

  const unseen = await merge.unseen();
  const holds = engine.holdsOn(unseen.map(({ path, target }) => ({ path: readable(path), target })));
  // An agent's work is reviewed by its files, and its commits may hold other things.
  if (sandbox.record.agent && isCheckedOut) {
    const isPending = pendingTest(engine.pending());
    for (const path of unseen.flatMap(({ path, isEditedHere }) => (isEditedHere ? [] : readable(path))))
      if (!isPending(path) && !holds.has(path)) holds.set(path, NOT_IN_DIFF);
  }
  const held = new Set(unseen.map(({ path }) => path).filter((path) => holds.has(readable(path))));
  const isRefused = held.size > 0 && request.accept !== commit;
  if (isRefused && !request.withoutHeld) {
    const listed = [...holds].map(([path, reason]) => ({ path, reason }));
    return { result: { outcome: 'held', commit, held: listed, ...(await diffOf(merge, held, label)) } };
  }
  if (isRefused) await merge.leaveOut(held);

  const commits = await countCommits(repository, commit, ours);
  const unfiltered = (await merge.unfiltered()).map(readable);
  await merge.apply(lock);
  const conflicts = merge.conflicts.map(readable);
  const outcome = conflicts.length > 0 ? 'conflict' : 'merged';
  const leftOut = isRefused ? [...holds.keys()] : [];
  return {
    result: { outcome, into, commits, conflicts, leftOut, unfiltered },
    settle: () => settleSync(context, commit, merge.differing.map(readable)),
  };
}

async function diffOf(
  merge: Merge,
  paths: ReadonlySet<string>,
  label: string,
): Promise<Pick<HeldMerge, 'diff' | 'wholeDiff'>> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const part of merge.diff(paths)) {
    parts.push(part);
    if ((size += part.length) > LONGEST_DIFF_BYTES) break;
  }
  const diff = Buffer.concat(parts).toString();
  return size > LONGEST_DIFF_BYTES ? { diff, wholeDiff: `git diff HEAD...${label}` } : { diff };
}

/**
 * Sync takes a merged file for an edit of the user's, in conflict with the sandbox's. Where the sandbox has nothing
 * but what it committed, the merged file wins.
 */
async function settleSync(context: GitContext, commit: string, paths: string[]): Promise<void> {
  const { engine, repository } = context;
  const { pending } = await engine.settle();
  const [at, ...records] = (await context.inside(LIST_UNCOMMITTED, { args: [commit] })).split('\0');
  if (at !== 'at') return;
  const uncommitted = new Set(records.map((record) => readable(record.slice(3))));
  const merged = new Set(paths);
  const waiting = pending.filter(({ path }) => merged.has(path));
  await engine.decide(
    'local',
    waiting.filter(({ path }) => !uncommitted.has(path)),
  );

  const edited = waiting.filter(({ path, kind }) => kind === 'conflict' && uncommitted.has(path));
  if (edited.length > 0) {
    const differing = new Set(
      (await repository.records(['diff-index', '-z', '--name-only', '--ignore-submodules', commit])).map(
        readable,
      ),
    );
    await engine.takeAsSynced(edited.map(({ path }) => path).filter((path) => !differing.has(path)));
  }
  await engine.sync();
}
