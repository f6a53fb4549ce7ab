// Finds a bubblewrap that works, by trying: a kernel, a container or a security policy may each forbid it.
import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { findProgram } from '../../../host/programs';
import { messageOf } from '../../../sandbox/errors';
import type { ProviderContext } from '../../../sandbox/provider';
import { printable } from '../../../sandbox/text';
import { type Bubblewrap, NAMESPACE } from './bubblewrap';
import { hostMounts, scratchMounts } from './mounts';
import { diagnose, NOT_INSTALLED, NOT_LINUX, type Obstacle } from './obstacles';
import { shippedBubblewrap } from './shipped';

export type Isolation = Bubblewrap | Obstacle;

const PROBE_TIMEOUT_MS = 60_000;
const ANY_SIZE = 2 ** 20;

/** The system's comes first, since security policies name its path, and it gets the system's updates. */
export async function probeIsolation(context: ProviderContext): Promise<Isolation> {
  if (process.platform !== 'linux') return NOT_LINUX;
  const complaints: string[] = [];
  const attempt = async (command: string[] | undefined, origin: string, sizesFolders: boolean) => {
    if (!command) return undefined;
    const bubblewrap = { command, origin, sizesFolders };
    const complaint = await complaintOf(bubblewrap);
    if (complaint === undefined) return bubblewrap;
    complaints.unshift(complaint);
    return undefined;
  };
  const program = findProgram('bwrap', context.environment().PATH);
  const system = program ? [program] : undefined;
  const shipped = () =>
    shippedBubblewrap(context).catch((error: unknown) => void complaints.push(messageOf(error)));
  const found =
    (await attempt(system, "the system's", true)) ??
    (await attempt(await shipped(), "Sandpiper's own", true)) ??
    (await attempt(system, "the system's", false));
  return found ?? (complaints[0] === undefined ? NOT_INSTALLED : diagnose(printable(complaints[0])));
}

/** Undefined if the agent's runtime loads inside. `--version` ends before any JavaScript engine starts. */
function complaintOf({ command: [program = '', ...prefix], sizesFolders }: Bubblewrap) {
  const mounts = [...scratchMounts(sizesFolders ? ANY_SIZE : undefined), ...hostMounts([], homedir(), [])];
  const args = [...prefix, ...NAMESPACE, ...mounts, '--', process.execPath, '--version'];
  const options = { env: { ELECTRON_RUN_AS_NODE: '1' }, cwd: '/', timeout: PROBE_TIMEOUT_MS };
  return new Promise<string | undefined>((resolve) =>
    execFile(program, args, options, (error, _stdout, stderr) => {
      const failure = typeof error?.code === 'string' ? error.message : '';
      resolve(error ? stderr.trim().split('\n')[0] || failure : undefined);
    }),
  );
}
