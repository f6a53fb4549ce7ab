// Finds a bubblewrap that works, by trying: a kernel, a container or a security policy may each forbid it.
import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { findProgram } from '../../../host/programs';
import { messageOf } from '../../../sandbox/errors';
import type { ProviderContext } from '../../../sandbox/provider';
import { printable } from '../../../sandbox/text';
import { type Bubblewrap, NAMESPACE } from './bubblewrap';
import { bubblewrapIsolator } from './bubblewrap-isolator';
import type { Isolation, Isolator } from './isolator';
import { hostMounts, LOWEST_PORT, scratchMounts } from './mounts';
import { borrowedPermission, diagnose, NOT_INSTALLED } from './obstacles';
import { shippedBubblewrap } from './shipped';

const PROBE_TIMEOUT_MS = 60_000;
const ANY_SIZE = 2 ** 20;
const STDIN = 0;

/** The system's comes first, since security policies name its path, and it gets the system's updates. */
export async function probeBubblewrap(context: ProviderContext, root: string): Promise<Isolation> {
  const tooOld: Bubblewrap[] = [];
  let complaint: string | undefined;
  async function attempt(bubblewrap: Bubblewrap): Promise<Isolator | undefined> {
    complaint = await complaintOf(bubblewrap);
    if (complaint === undefined) return bubblewrapIsolator(bubblewrap, borrowedPermission(root));
    const mayDoWithout = bubblewrap.opensLowPorts && complaint.includes(LOWEST_PORT);
    return mayDoWithout ? attempt({ ...bubblewrap, opensLowPorts: false }) : undefined;
  }

  try {
    for await (const bubblewrap of candidates(context)) {
      const isolator = await attempt(bubblewrap);
      if (isolator) return isolator;
      if (complaint?.includes('--size')) tooOld.push({ ...bubblewrap, sizesFolders: false });
    }
  } catch (error) {
    complaint ??= messageOf(error);
  }
  for (const bubblewrap of tooOld) {
    const isolator = await attempt(bubblewrap);
    if (isolator) return isolator;
  }
  return complaint === undefined ? NOT_INSTALLED : diagnose(printable(complaint), root);
}

async function* candidates(context: ProviderContext): AsyncGenerator<Bubblewrap> {
  const program = findProgram('bwrap', context.environment().PATH);
  const hopes = { sizesFolders: true, opensLowPorts: true };
  if (program) yield { command: [program], origin: "the system's", ...hopes };
  const command = await shippedBubblewrap(context);
  if (command) yield { command, origin: "Sandpiper's own", ...hopes };
}

/** Undefined if the agent's runtime loads inside. `--version` ends before any JavaScript engine starts. */
function complaintOf({ command: [program = '', ...prefix], sizesFolders, opensLowPorts }: Bubblewrap) {
  const scratch = scratchMounts(sizesFolders ? ANY_SIZE : undefined, opensLowPorts ? STDIN : undefined);
  const mounts = [...scratch, ...hostMounts([], homedir(), [])];
  const args = [...prefix, ...NAMESPACE, ...mounts, '--', process.execPath, '--version'];
  const options = { env: { ELECTRON_RUN_AS_NODE: '1' }, cwd: '/', timeout: PROBE_TIMEOUT_MS };
  return new Promise<string | undefined>((resolve) =>
    execFile(program, args, options, (error, _stdout, stderr) => {
      const failure = typeof error?.code === 'string' ? error.message : '';
      resolve(error ? stderr.trim().split('\n')[0] || failure : undefined);
    })
      .stdin?.on('error', () => undefined)
      .end('0'),
  );
}
