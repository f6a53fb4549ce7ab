// What the git calls answer, and how both clients say it.
import { count, listed, listedBriefly } from '../sandbox/text';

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
  /** Its path, if the branch is in one. */
  submodule?: string;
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

/** Nothing was changed, because the new commits are on branches that the sandbox does not have checked out. */
export interface UnchosenMerge {
  outcome: 'other-branch';
  branches: string[];
}

export type DoneMerge = {
  /** The branch here, or `HEAD`. */
  into: string;
  /** How many changes are still only in the sandbox, uncommitted. */
  unsynced?: number;
  /** What was fetched into submodules, and is not merged there. */
  submodules?: FetchedBranch[];
  /** Why git or sync in the sandbox is not up to date. */
  warning?: string;
} & (
  | { outcome: 'up-to-date' }
  | {
      /** With `conflict`, git is left in the middle of the merge. */
      outcome: 'merged' | 'conflict';
      commits: number;
      conflicts: string[];
      /** Held changes that were left out on request. */
      leftOut: string[];
      /** Files that were committed without the filter that they have here, such as Git LFS. */
      unfiltered: string[];
    }
);

export type MergeResult = DoneMerge | HeldMerge | UnchosenMerge;

const sentences = (some: (string | false | undefined)[]) => some.filter((one) => typeof one === 'string');

/** What the user should know of a history that was sent. */
export function notesOnHistory(name: string, sent: SentHistory): string[] {
  const { branch, stayed, absent = [], secrets = [], partial } = sent;
  return sentences([
    secrets.length > 0 &&
      `The history holds ${listedBriefly(secrets)}, which ${name} can now read. If a real secret was ever committed there, treat it as shared.`,
    absent.length > 0 &&
      `Sync does not send ${listedBriefly(absent)}. Git in ${name} takes ${absent.length === 1 ? 'it' : 'them'} for unchanged.`,
    partial && `This is a partial clone, so ${name} lacks the old versions that you have not downloaded.`,
    stayed && `${name} has work of its own, so its branch stays where it is. Yours is host/${branch} there.`,
  ]);
}

function describeBranch({ commits, branch, submodule }: FetchedBranch): string {
  return `${count(commits, 'commit')} as ${branch}${submodule ? ` in the submodule ${submodule}` : ''}`;
}

export function describeFetched({ others = [], ...first }: FetchedCommits): string {
  return `Fetched ${listed([first, ...others].map(describeBranch))}`;
}

/** One sentence on how it ended, and then whatever else the user should know. */
export function describeMerge(name: string, result: DoneMerge): [string, ...string[]] {
  const { into, unsynced = 0, submodules = [], warning } = result;
  const notes = sentences([
    submodules.length > 0 && `Fetched ${listed(submodules.map(describeBranch))}. Merge that there yourself.`,
    unsynced > 0 &&
      `${name} still has ${count(unsynced, 'change')} that ${unsynced === 1 ? 'has' : 'have'} not come back.`,
    warning,
  ]);
  if (result.outcome === 'up-to-date') return [`${name} has no commit that ${into} lacks.`, ...notes];
  const { commits, conflicts, leftOut, unfiltered } = result;
  return [
    result.outcome === 'merged'
      ? `Merged ${count(commits, 'commit')} from ${name} into ${into}.`
      : `Merging ${name} into ${into} left a conflict in ${listedBriefly(conflicts)}. Resolve it and commit, or run "git merge --abort".`,
    ...sentences([
      leftOut.length > 0 && `The changes to ${listedBriefly(leftOut)} were left out.`,
      unfiltered.length > 0 &&
        `${name} committed ${listedBriefly(unfiltered)} without your git filter, such as LFS or encryption. Look at those commits before you push.`,
    ]),
    ...notes,
  ];
}
