// All that is kept on a host is in ~/.sandpiper: for each sandbox an empty file named for its identity, which is
// made first and removed last, a folder for its agent, and its workspace unless the user has named a folder.
import { removeAgent } from '../../host/gateway/agent-link';
import type { ControlShell } from '../../host/gateway/control-shell';
import { errorSummary } from '../../host/gateway/gateway';
import { SandpiperError } from '../../sandbox/errors';
import type { SandboxRef } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';

const REMOVE_MS = 600_000;
const HOLDS_HOME = 20;

const MAKE = `
unset CDPATH
cd -P -- "$HOME" && home=$PWD && mkdir -p -m 700 .sandpiper && touch ".sandpiper/$1" || exit
mkdir -p -- "$2" && cd -P -- "$2" || exit
case $home/.sandpiper/ in "\${PWD%/}"/*) exit ${HOLDS_HOME} ;; esac
printf %s "$PWD"`;

// A folder that cannot be entered proves nothing about what is in it.
const ENTER = `
cd -- "$HOME" || exit
[ -e .sandpiper ] || [ -L .sandpiper ] || exit 0
cd ./.sandpiper || exit`;

const LOOK = `${ENTER}
if [ -e "$1" ]; then printf present; fi`;

// Some tools make their folders read-only.
const REMOVE = `${ENTER}
[ -e "$1" ] || exit 0
if [ -n "$2" ] && ! rm -rf "./$2" 2>/dev/null; then
  find "./$2" -type d -exec chmod u+rwx {} ';'
  rm -rf "./$2" || exit
fi
rm -f "./$1" || exit
rmdir "$HOME/.sandpiper" 2>/dev/null || :`;

function ownFolder({ name, identity }: SandboxRef): string {
  return `${name.replace(/[^\w-]/g, '-')}-${identity.slice(0, 8)}`;
}

/** From the home folder. */
export function agentFolder({ identity }: SandboxRef): string {
  return `.sandpiper/${identity}.agent`;
}

/** Returns the workspace root. `folder` is the user's choice, if any. */
export async function makeWorkspace(
  controlShell: ControlShell,
  ref: SandboxRef,
  folder: string,
): Promise<string> {
  const wanted = folder ? folder.replace(/^~(\/|$)|^(?!\/)/, './') : `./.sandpiper/${ownFolder(ref)}`;
  const { code, text } = await controlShell.run(MAKE, [ref.identity, wanted]);
  if (code === 0 && text.startsWith('/')) return text;
  if (code !== HOLDS_HOME) throw failure('make the workspace', text);
  const message = `The folder ${printable(folder)} holds more of the host than a workspace should. Name one for the project.`;
  throw new SandpiperError('usage', message);
}

export async function isAttached(controlShell: ControlShell, ref: SandboxRef): Promise<boolean> {
  const { code, text } = await controlShell.run(LOOK, [ref.identity]);
  if (code !== 0) throw failure('look into ~/.sandpiper', text);
  return text.endsWith('present');
}

/** A folder that the user has named stays. */
export async function detach(controlShell: ControlShell, ref: SandboxRef, folder: string): Promise<void> {
  const complaint = await removeAgent(controlShell, agentFolder(ref));
  if (complaint !== undefined) throw failure('remove the agent', complaint);
  const { code, text } = await controlShell.run(
    REMOVE,
    [ref.identity, folder ? '' : ownFolder(ref)],
    REMOVE_MS,
  );
  if (code !== 0) throw failure('remove the workspace', text);
}

function failure(purpose: string, text: string): SandpiperError {
  return new SandpiperError(
    'failed',
    `The SSH host could not ${purpose} (${errorSummary(text)}). Check its permissions and its free space.`,
  );
}
