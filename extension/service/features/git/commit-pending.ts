// Most agents commit only when they are told to. What one left uncommitted comes home in a commit of its own.
import { asRecords, readable } from '../../../host/repository/entries';
import { ancestorsOf } from '../../../sandbox/paths';
import type { PendingChange } from '../../../sandbox/sync';
import type { GitContext } from './context';

const LIST_CHANGED = `
[ -e .git ] || exit 0
git --no-optional-locks status --porcelain -z --no-renames --untracked-files=all --ignore-submodules`;

const COMMIT = `
list=.git/sandpiper-pending
cat > $list
export GIT_LITERAL_PATHSPECS=1
git update-index --add --remove --replace -z --stdin < $list
git commit -q --no-verify -m "$1" --pathspec-from-file=$list --pathspec-file-nul
rm $list`;

/** Tells whether a path is one of these, or lies below one. */
export function pendingTest(pending: readonly PendingChange[]): (path: string) => boolean {
  const paths = new Set(pending.map(({ path }) => path));
  return (path) => [path, ...ancestorsOf(path)].some((one) => paths.has(one));
}

/** Commits only what the sandbox itself has changed, and not the user's uncommitted work that sync has brought. */
export async function commitPending(context: GitContext): Promise<void> {
  const isPending = pendingTest((await context.settle()).pending);
  const changed = (await context.inside(LIST_CHANGED)).split('\0').map((record) => record.slice(3));
  // A name that ends in a slash is a repository of its own.
  const paths = new Set(changed.filter((raw) => /[^/]$/.test(raw) && isPending(readable(raw))));
  if (paths.size === 0) return;
  const { name, record } = context.sandbox;
  const message = `Work that ${record.agent?.title ?? name} left uncommitted`;
  await context.inside(COMMIT, { args: [message], input: asRecords([...paths]) });
}
