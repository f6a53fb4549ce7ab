// What a destroy need not ask about, because the repository here holds it.
import path from 'node:path';
import { Repository } from '../../../host/repository/repository';
import { parentOf } from '../../../sandbox/paths';
import type { SandboxOnly } from '../../../sandbox/sync';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import { lacking, listTips } from './tips';

const MOST_CHECKED_PATHS = 200;

/** Prints those that are as in `HEAD`, whatever the index has been told to overlook. */
const LIST_COMMITTED = `
for path; do
  entry=$(git --literal-pathspecs ls-tree HEAD -- "$path" | cut -f 1)
  if [ -L "./$path" ]; then found="120000 blob $(printf %s "$(readlink "./$path")" | git hash-object --stdin)"
  elif [ -f "./$path" ]; then found="\${entry%% *} blob $(git hash-object -- "$path")"
  else continue
  fi
  [ "$found" != "$entry" ] || printf '%s\\0' "$path"
done`;

/** Leaves out each repository whose commits are all here, and the skipped files that those commits hold. */
export async function withoutCommitted(
  sandbox: SandboxContext,
  session: SandboxSession,
  only: SandboxOnly,
): Promise<SandboxOnly> {
  const folder = sandbox.record.sync?.folder;
  if (!folder || !session.capabilities.git.available) return only;
  const isHome = async (at: string) => {
    const repository = await Repository.open(path.join(folder, at), sandbox.environment);
    const tips = await listTips(session, at);
    return !!tips && (await lacking(repository, tips)).length === 0;
  };
  const home = new Set<string>();
  for (const git of only.repositories.slice(0, MOST_CHECKED_PATHS))
    if (await isHome(parentOf(git)).catch(() => false)) home.add(git);

  if (home.has('.git') && only.skipped.length > 0) {
    const paths = only.skipped.slice(0, MOST_CHECKED_PATHS);
    const { stdout } = await session.control(['sh', '-c', LIST_COMMITTED, 'sh', ...paths]);
    for (const file of stdout.toString().split('\0')) home.add(file);
  }
  const isLost = (one: string) => !home.has(one);
  return { ...only, repositories: only.repositories.filter(isLost), skipped: only.skipped.filter(isLost) };
}
