// The user's own files in a sandbox's home folder, told apart from what came with it and from what tools put there.
import { SandpiperError } from '../../../sandbox/errors';
import { isName } from '../../../sandbox/paths';
import type { SandboxSession } from '../../contract/session';

export interface HomeContents {
  /** As the sandbox sees it. */
  path: string;
  /** Names in it that hold a repository with changes or commits that no remote has. */
  repositories: string[];
  files: string[];
  tools: string[];
}

/** Exits if the home folder is `/` or lies in the workspace. `each` passes over hidden names and the workspace. */
const EACH_NAME = `
root=$(cd "$1" 2>/dev/null && pwd -P) || root=$1
[ -n "$HOME" ] && cd "$HOME" 2>/dev/null && home=$(pwd -P) || exit 0
case $home/ in // | "$root"/*) exit 0 ;; esac
marker=.sandpiper-brought
each() {
  for name in *; do
    case $root/ in "$home/$name"/*) continue ;; esac
    if [ -e "./$name" ] || [ -L "./$name" ]; then "$1"; fi
  done
}`;

/** The marker lists what an image or a template brought, and its time tells what was changed since. */
const MARK = `${EACH_NAME}
add() { names=$names/$name; }
names=; each add
if [ -n "$names" ]; then printf '%s/' "$names" > $marker; elif [ -e $marker ]; then rm -f $marker; fi`;

const LIST = `${EACH_NAME}
brought=$(cat $marker 2>/dev/null)
holds() { [ -n "$(find "./$name" "$@" 2>/dev/null | head -n 1)" ]; }
is_tool() {
  [ -d "./$name" ] && [ ! -e "./$name/.git" ] || return
  case $name in
    node_modules | snap | Library | AppData | perl5 | nltk_data | scikit_learn_data) return ;;
    go) [ ! -d go/src ]; return ;;
  esac
  for sign in pyvenv.cfg conda-meta CACHEDIR.TAG lib/node_modules/npm lib/modules pkg/tool; do
    [ ! -e "./$name/$sign" ] || return 0
  done
  return 1
}
has_unpushed_work() {
  find "./$name" -maxdepth 4 -name .git -prune 2>/dev/null | while IFS= read -r git; do
    (cd "\${git%/.git}" && git --no-optional-locks status --porcelain && git rev-list -n 1 --all --not --remotes) || echo unknown
  done 2>/dev/null | grep -q .
}
report() {
  case $brought in *"/$name/"*)
    holds '(' -name '.?*' -o -name node_modules -o -name __pycache__ ')' -prune -o ! -type d -newer $marker -print || return 0
  esac
  if is_tool; then kind=t
  elif has_unpushed_work; then kind=r
  elif [ ! -r "./$name" ] || holds ! -type d; then kind=f
  else return 0
  fi
  printf '%s%s\\0' $kind "$name"
}
printf '%s\\0' "$home"
each report`;

async function run(session: SandboxSession, script: string): Promise<string> {
  const { code, stdout } = await session.control(['sh', '-c', script, 'sh', session.sandbox.root]);
  if (code !== 0) throw new SandpiperError('failed', `The listing ended with exit code ${code}.`);
  return stdout.toString();
}

/** Call this on a new sandbox, before anybody has worked in it. */
export async function markBrought(session: SandboxSession): Promise<void> {
  await run(session, MARK);
}

/** Undefined for a sandbox with no home folder of its own. */
export async function listHome(session: SandboxSession): Promise<HomeContents | undefined> {
  const [path, ...records] = (await run(session, LIST)).split('\0');
  if (!path?.startsWith('/')) return undefined;
  const named = (kind: string) =>
    records.flatMap((record) =>
      record.startsWith(kind) && isName(record.slice(1)) ? [record.slice(1)] : [],
    );
  return { path, repositories: named('r'), files: named('f'), tools: named('t') };
}
