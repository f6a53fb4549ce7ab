// Where the sandbox's repository has commits.
import { unreached } from '../../../host/repository/commits';
import type { Repository } from '../../../host/repository/repository';
import { SandpiperError } from '../../../sandbox/errors';
import type { SandboxSession } from '../../contract/session';

/** Each line is a commit and a name for it. Tags are listed only if one of them keeps a commit of its own. */
const LIST = `
[ -e .git ] || exit 9
git rev-parse --git-dir >/dev/null || exit
head=$(git rev-parse -q --verify HEAD) && echo "$head HEAD"
git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/remotes/host refs/sandpiper/given || exit
git worktree list --porcelain | sed -n 's/^HEAD \\(.*[1-9a-f].*\\)/\\1 worktree/p'
if git rev-parse -q --verify refs/stash >/dev/null; then git rev-list -g refs/stash | sed 's/$/ stash/'; fi
if [ -n "$(git rev-list -n 1 --tags --not --branches --remotes $head)" ]; then
  git log --no-walk --tags --format='%H tag'
fi`;

export interface Tip {
  commit: string;
  /** `HEAD`, a branch, or the kind of thing that keeps the commit. */
  name: string;
  isBranch: boolean;
}

export interface Tips {
  /** `HEAD` comes first. */
  own: Tip[];
  /** Commits that were sent to it. They are not its work, even if they have been amended here since. */
  given: Set<string>;
  /** Commits that the repository here probably has. */
  shared: string[];
}

/** Undefined if the sandbox has no repository. */
export async function listTips(session: SandboxSession): Promise<Tips | undefined> {
  const { code, stdout, stderr } = await session.control(['sh', '-c', LIST]);
  if (code === 9) return undefined;
  if (code !== 0)
    throw new SandpiperError('failed', `git failed in the sandbox: ${stderr.trim().slice(-500)}`);
  const tips: Tips = { own: [], given: new Set(), shared: [] };
  for (const line of stdout.toString().split('\n').filter(Boolean)) {
    const [, commit, ref] = /^([0-9a-f]{40}|[0-9a-f]{64}) (.+)$/s.exec(line) ?? [];
    if (!commit || !ref)
      throw new SandpiperError('damaged', "The sandbox's list of branches makes no sense.");
    const name = ref.replace(/^refs\/heads\//, '');
    if (name !== ref || !ref.startsWith('refs/')) tips.own.push({ commit, name, isBranch: name !== ref });
    else tips.shared.push(commit);
    if (ref.startsWith('refs/sandpiper/given/')) tips.given.add(commit);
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
