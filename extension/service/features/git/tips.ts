// Where the sandbox's repository has commits.
import { unreached } from '../../../host/repository/commits';
import type { Repository } from '../../../host/repository/repository';
import { SandpiperError } from '../../../sandbox/errors';
import type { SandboxSession } from '../../contract/session';

/** Each line is a commit and a name for it. Tags are listed only if one of them keeps a commit of its own. */
const LIST = `
cd "./$1" && [ -e .git ] || exit 9
git rev-parse --git-dir >/dev/null || exit
head=$(git rev-parse -q --verify HEAD) && echo "$head HEAD"
git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/remotes/host refs/sandpiper/given || exit
git worktree list --porcelain | sed -n 's/^HEAD \\(.*[1-9a-f].*\\)/\\1 worktree/p'
if git rev-parse -q --verify refs/stash >/dev/null; then git rev-list -g refs/stash | sed 's/$/ stash/'; fi
if [ -n "$(git rev-list -n 1 --tags --not --branches --remotes $head)" ]; then
  git log --no-walk --tags --format='%H tag'
fi`;

const LINE = /^([0-9a-f]{40}|[0-9a-f]{64}) (?:refs\/(heads|remotes\/host|sandpiper\/given)\/)?(.+)$/s;

export interface Tip {
  commit: string;
  /** `HEAD`, a branch, or the kind of thing that keeps the commit. */
  name: string;
  isBranch: boolean;
}

export interface Tips {
  /** `HEAD` comes first. */
  own: Tip[];
  /** Commits that it was moved to from here. They are not its work, even if they have been amended here since. */
  given: Set<string>;
  /** What it was last sent of each branch. */
  sent: Map<string, string>;
}

export function isHead({ name, isBranch }: Tip): boolean {
  return name === 'HEAD' && !isBranch;
}

/** Undefined if the sandbox has no repository at this workspace path. */
export async function listTips(session: SandboxSession, at = ''): Promise<Tips | undefined> {
  const { code, stdout, stderr } = await session.control(['sh', '-c', LIST, 'sh', at]);
  if (code === 9) return undefined;
  if (code !== 0)
    throw new SandpiperError('failed', `git failed in the sandbox: ${stderr.trim().slice(-500)}`);
  const tips: Tips = { own: [], given: new Set(), sent: new Map() };
  for (const line of stdout.toString().split('\n').filter(Boolean)) {
    const [, commit, folder, name] = LINE.exec(line) ?? [];
    if (!commit || !name)
      throw new SandpiperError('damaged', "The sandbox's list of branches makes no sense.");
    if (folder === 'sandpiper/given') tips.given.add(commit);
    else if (folder === 'remotes/host') tips.sent.set(name, commit);
    else tips.own.push({ commit, name, isBranch: folder === 'heads' });
  }
  return tips;
}

/** The sandbox's work that `refs` here do not reach. By default, what would be lost with the sandbox. */
export async function lacking(repository: Repository, { own, given }: Tips, refs?: string[]): Promise<Tip[]> {
  const tips = own.filter(({ commit }) => !given.has(commit));
  const commits = await unreached(
    repository,
    tips.map(({ commit }) => commit),
    refs,
  );
  return tips.filter(({ commit }) => commits.has(commit));
}
