// What the git calls answer, and how both clients say it.
import { count, listed } from '../sandbox/text';

export interface SentHistory {
  /** `HEAD` if none is checked out. */
  branch: string;
  /** The sandbox has work of its own, so its branch was left where it was. An older service omits all but `branch`. */
  stayed?: boolean;
  /** Tracked files that sync does not send. Git in the sandbox takes them for unchanged. */
  absent?: string[];
  /** Files in the history that look like secrets. */
  secrets?: string[];
  /** The clone lacks some old files, and so does the sandbox. */
  partial?: boolean;
}

export interface FetchedBranch {
  branch: string;
  commits: number;
}

export interface FetchedCommits extends FetchedBranch {
  /** From the sandbox's other branches, and its stashes. An older service omits it. */
  others?: FetchedBranch[];
}

/** Nothing was changed, because the commits hold changes that need the user's word. */
export interface HeldMerge {
  outcome: 'held';
  /** Pass it as `accept` to take these changes, and no later ones. */
  commit: string;
  held: { path: string; reason: string }[];
  diff: string;
  /** If the diff was cut short, the git command that shows it all. */
  wholeDiff?: string;
}

export interface DoneMerge {
  /** With `conflict`, git is left in the middle of the merge. */
  outcome: 'merged' | 'conflict';
  /** The branch here, or `HEAD`. */
  into: string;
  commits: number;
  conflicts: string[];
  /** Held changes that were left out on request. */
  leftOut: string[];
  /** Files that were committed without the filter that they have here, such as Git LFS. */
  unfiltered: string[];
  /** How many changes are still only in the sandbox, uncommitted. */
  unsynced: number;
  /** Something went wrong after the merge itself. */
  warning?: string;
}

export type MergeResult = { outcome: 'up-to-date'; into: string; unsynced: number } | HeldMerge | DoneMerge;

const NAMED_PATHS = 5;

export function somePaths(paths: readonly string[]): string {
  const more = paths.length - NAMED_PATHS;
  return listed([...paths.slice(0, NAMED_PATHS), ...(more > 0 ? [count(more, 'other')] : [])]);
}

/** What the user should know of a history that was sent. */
export function notesOnHistory(name: string, sent: SentHistory): string[] {
  const { branch, stayed, absent = [], secrets = [], partial } = sent;
  return [
    secrets.length > 0 &&
      `The history holds ${somePaths(secrets)}, which ${name} can now read. If a real secret was ever committed there, treat it as shared.`,
    absent.length > 0 &&
      `Sync does not send ${somePaths(absent)}. Git in ${name} takes ${absent.length === 1 ? 'it' : 'them'} for unchanged.`,
    partial && `This is a partial clone, so ${name} lacks the old versions that you have not downloaded.`,
    stayed &&
      `${name} has git work of its own, so its branch stays where it is. Yours is host/${branch} there.`,
  ].filter((note) => typeof note === 'string');
}

export function describeFetched({ others = [], ...first }: FetchedCommits): string {
  return `Fetched ${listed([first, ...others].map(({ commits, branch }) => `${count(commits, 'commit')} as ${branch}`))}`;
}

/** One sentence on how it ended, and then whatever else the user should know. */
export function describeMerge(name: string, result: Exclude<MergeResult, HeldMerge>): [string, ...string[]] {
  const { into, unsynced } = result;
  const left =
    unsynced > 0 &&
    `${name} still has ${count(unsynced, 'change')} that neither a commit nor sync has brought.`;
  if (result.outcome === 'up-to-date')
    return [`${name} has no commit that ${into} lacks.`, ...(left ? [left] : [])];
  const { commits, conflicts, leftOut, unfiltered, warning } = result;
  const notes = [
    leftOut.length > 0 && `The changes to ${somePaths(leftOut)} were left out.`,
    unfiltered.length > 0 &&
      `${name} committed ${somePaths(unfiltered)} without your git filter, such as LFS or encryption. Look at those commits before you push.`,
    left,
    warning,
  ].filter((note) => typeof note === 'string');
  const summary =
    result.outcome === 'merged'
      ? `Merged ${count(commits, 'commit')} from ${name} into ${into}.`
      : `Merging ${name} into ${into} left a conflict in ${somePaths(conflicts)}. Resolve it and commit, or run "git merge --abort".`;
  return [summary, ...notes];
}
