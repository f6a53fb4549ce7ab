// Starts a process in a sandbox that is reached through somebody else's shell. The scripts are POSIX, and
// everything that varies reaches them as an argument or a variable, never as code.
import { randomUUID } from 'node:crypto';
import { SandpiperError } from './errors';
import { isWorkspacePath } from './paths';
import type { SpawnRequest } from './process';

export interface Launch {
  argv: string[];
  /** To be set for `argv`. The request's variables travel here, because command lines get logged. */
  env: Record<string, string>;
  /** What `LaunchOutput` looks for. */
  marker: string;
  cwd: string;
}

export interface LaunchSite {
  /** The workspace root, as the sandbox sees it. */
  root: string;
  /** A shell that reads its login profile first, which is where many images put their tools on PATH. */
  loginShell?: string;
}

const DROPPED_NAMES =
  '^SANDPIPER_|^[^=]*(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|_KEY|_AUTH)(_[^=]*)?=';

// Where there is no /proc or no setsid (macOS), sshd has made the session already. For the leader of a group,
// setsid would fork and return at once, so it runs as a child.
const OWN_SESSION = `
if command -v setsid >/dev/null && read -r sandpiper_stat 2>/dev/null </proc/$$/stat; then
  sandpiper_ids() { sandpiper_group=$3 sandpiper_session=$4; }
  sandpiper_ids \${sandpiper_stat##*) }
  [ "$sandpiper_group" = $$ ] || exec setsid "$@"
  [ "$sandpiper_session" = $$ ] || { setsid "$@"; exit; }
fi
exec "$@"`;

// A marker starts at the left edge, so that a terminal on Windows seldom has to wrap it.
// With the root gone, sync must still be able to look and to restore it. The process then starts in a deleted
// folder, where a command that was meant for the workspace can harm nothing else.
const ENTER_FOLDER = `
sandpiper_marker=$1
report() { printf '\\r%s:%s;' "$sandpiper_marker" "$1"; }
if cd -P -- "$2" 2>/dev/null; then
  sandpiper_root=\${PWD%/}
  cd -P -- "./$3" 2>/dev/null || { report absent; exit 1; }
  case $PWD/ in "$sandpiper_root"/*) ;; *) report outside; exit 1 ;; esac
else
  [ -z "$3" ] && sandpiper_void=$(mktemp -d) && cd "$sandpiper_void" && rmdir "$PWD" || { report absent; exit 1; }
fi
shift 3`;

const SCRUB_AND_RUN = `
set -f
IFS='
'
for sandpiper_line in $(env | grep -iE '${DROPPED_NAMES}'); do set -- -u "\${sandpiper_line%%=*}" "$@"; done
printf '%s-stderr:;' "$sandpiper_marker" >&2
report $$
exec env "$@"`;

/** Throws `usage` for a request that cannot be passed on as it is. */
export function planLaunch(request: SpawnRequest, { root, loginShell }: LaunchSite): Launch {
  checkRequest(request);
  const { cwd = '' } = request;
  const marker = randomUUID();
  const variables = { ...(request.terminal && { TERM: 'xterm-256color' }), ...request.env };
  const env = Object.fromEntries(
    Object.entries(variables).map(([name, value], index) => [`SANDPIPER_ENV_${index}`, `${name}=${value}`]),
  );
  const assignments = Object.keys(env).map((carrier) => `"$${carrier}"`);
  const prelude = `${ENTER_FOLDER}\nset -- -- ${assignments.join(' ')} "$@"${SCRUB_AND_RUN}`;
  const passOn = ['-c', 'exec "$@"', 'sh'];
  const argv = [
    ['/bin/sh', '-c', OWN_SESSION, 'sh'],
    loginShell ? [loginShell, '-l', ...passOn] : [],
    ['/bin/sh', '-c', prelude, 'sh', marker, root, cwd],
    // env would take such a program for an assignment or an option.
    /=|^-$/.test(request.argv[0] ?? '') ? ['/bin/sh', ...passOn] : [],
    request.argv,
  ].flat();
  return { argv, env, marker, cwd };
}

export function checkRequest({ argv, cwd = '', env = {} }: SpawnRequest): void {
  const refuse = (message: string) => new SandpiperError('usage', message);
  if (!argv[0]) throw refuse('No program was named. Give the command to run.');
  refuseNul(argv);
  checkVariables(env);
  if (!isWorkspacePath(cwd)) {
    throw refuse(`The working folder ${JSON.stringify(cwd)} is outside the workspace. Choose one inside it.`);
  }
}

export function checkVariables(variables: Readonly<Record<string, string>>): void {
  refuseNul(Object.values(variables));
  const badName = Object.keys(variables).find((name) => !/^[^=\0]+$/.test(name));
  if (badName !== undefined)
    throw new SandpiperError('usage', `${JSON.stringify(badName)} cannot be the name of a variable.`);
}

function refuseNul(texts: readonly string[]): void {
  if (texts.some((text) => text.includes('\0')))
    throw new SandpiperError(
      'usage',
      'An argument or a variable holds a NUL character, which no program can be given.',
    );
}
