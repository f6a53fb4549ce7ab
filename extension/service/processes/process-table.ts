// Finding and signalling processes with the sandbox's own shell, so that no provider has to.
import { SandpiperError } from '../../sandbox/errors';
import type { SignalName } from '../../sandbox/process';
import type { Job, SandboxSession } from '../contract/session';

/** Inherited by all that we start, so that a process which leaves its session can still be told from others. */
export const TREE_VARIABLE = 'PROCESS_TREE_ID';

/** Marks what runs for Sandpiper's own sake. It is no work of the user's, and keeps no sandbox awake. */
export function helperTree(tree: string): string {
  return `helper:${tree}`;
}

export interface ProcessInfo {
  pid: number;
  name: string;
  parent: number;
  group: number;
  /** Only /proc tells it. */
  session?: number;
  foregroundGroup: number;
  stopped: boolean;
  /** It is computing, or waiting for the disk. */
  working: boolean;
  /** Its tree's id starts with what was asked for. */
  inTree: boolean;
}

const LIST = `
if [ -r /proc/self/stat ]; then
  cat /proc/[0-9]*/stat 2>/dev/null
  [ -z "$1" ] || grep -lF -e "$1" /proc/[0-9]*/environ 2>/dev/null
  echo end
else
  ps -A -o pid= -o ppid= -o pgid= -o tpgid= -o stat= -o comm= && echo end
fi`;

// A leader that is stuck in the kernel is given up on after about two seconds.
const SUSPEND = `
is_awake() {
  state=
  if [ -r /proc/self/stat ]; then read -r state < "/proc/$1/stat"; else state=$(ps -o stat= -p "$1"); fi
  case \${state##*) } in [RSDI]*) ;; *) false ;; esac
}
for group do
  kill -STOP "-$group" || continue
  naps=0
  while is_awake "$group" && [ $((naps += 1)) -le 200 ]; do sleep 0.01; done
done 2>/dev/null`;

/** Zombies are left out. Empty where there is no shell to ask. */
export async function listProcesses(session: SandboxSession, tree?: string): Promise<ProcessInfo[]> {
  if (!session.sandbox.posix) return [];
  const { stdout, stderr } = await session.control([
    'sh',
    '-c',
    LIST,
    'sh',
    tree ? `${TREE_VARIABLE}=${tree}` : '',
  ]);
  const text = stdout.toString();
  if (text.endsWith('end\n')) return parseProcesses(text);
  throw new SandpiperError('failed', `The sandbox's processes could not be listed. ${stderr}`.trim());
}

export function parseProcesses(text: string): ProcessInfo[] {
  // A name is whatever a program calls itself: up to 15 bytes of anything, line breaks and brackets too.
  const stat =
    /^(?<pid>\d+) \((?<name>[^]{0,64}?)\) (?<state>[A-Za-z]) (?<parent>\d+) (?<group>\d+) (?<session>\d+) -?\d+ (?<foreground>-?\d+) /gm;
  const ps =
    /^ *(?<pid>\d+) +(?<parent>\d+) +(?<group>\d+) +(?<foreground>-?\d+) +(?<state>[A-Z])\S* +(?<name>.*)$/gm;
  const inTree = new Set([...text.matchAll(/^\/proc\/(\d+)\/environ$/gm)].map(([, pid]) => pid));
  return [...text.matchAll(/^\d+ \(/.test(text) ? stat : ps)]
    .map(({ groups = {} }) => groups)
    .filter(({ state }) => state !== 'Z' && state !== 'X')
    .map(({ pid, name = '', state, parent, group, session, foreground }) => ({
      pid: Number(pid),
      name,
      parent: Number(parent),
      group: Number(group),
      session: session === undefined ? undefined : Number(session),
      foregroundGroup: Number(foreground),
      stopped: state === 'T',
      working: state === 'R' || state === 'D',
      inTree: inTree.has(pid),
    }));
}

export function membersOf(table: ProcessInfo[], job: Job): ProcessInfo[] {
  const whole = job.tree !== undefined;
  const members = new Set(
    table.filter(({ session, group, inTree }) => (session ?? group) === job.pid || (whole && inTree)),
  );
  // A set visits what is added to it meanwhile. A terminal's children that left it on purpose are let be.
  for (const { pid } of members) {
    for (const child of table)
      if (child.parent === pid && (whole || child.session === undefined)) members.add(child);
  }
  return [...members];
}

/** The jobs' processes, and whatever else is in the tree that the table was listed for. */
export function startedByUs(table: ProcessInfo[], jobs: Job[]): ProcessInfo[] {
  const members = jobs.flatMap((job) => membersOf(table, job));
  return [...new Set([...members, ...table.filter(({ inTree }) => inTree)])];
}

export function hasForegroundJob(table: ProcessInfo[], job: Job): boolean {
  const leader = table.find(({ pid }) => pid === job.pid);
  return (
    leader !== undefined &&
    (leader.working || !isShell(leader) || (leader.foregroundGroup > 0 && leader.foregroundGroup !== job.pid))
  );
}

export function isShell({ name }: ProcessInfo): boolean {
  return /(^|\/)-?((ba|da|a|z|k|mk|t?c|fi)?sh|busybox|nu|pwsh)$/.test(name);
}

export function groupsOf(processes: ProcessInfo[]): number[] {
  return [...new Set(processes.map(({ group }) => group))];
}

/** In order. Groups that are gone are passed over. */
export async function signalGroups(
  session: SandboxSession,
  names: SignalName | SignalName[],
  groups: number[],
): Promise<void> {
  const targets = targetsAmong(groups);
  if (targets.length === 0) return;
  const kills = [names].flat().map((name) => `kill -${name.slice('SIG'.length)} "-$group";`);
  await session.control(['sh', '-c', `for group do ${kills.join(' ')} done 2>/dev/null`, 'sh', ...targets]);
}

/** Each group's leader has stopped before the next is signalled. Until it has, a shell would still see its job stop. */
export async function suspendGroups(session: SandboxSession, groups: number[]): Promise<void> {
  await session.control(['sh', '-c', SUSPEND, 'sh', ...targetsAmong(groups)]);
}

/** To kill, 0 means our own group and 1 means everybody. */
function targetsAmong(groups: number[]): string[] {
  return groups.filter((group) => Number.isInteger(group) && group > 1).map(String);
}
