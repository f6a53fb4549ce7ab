import { setTimeout as delay } from 'node:timers/promises';
import { SandpiperError } from '../../sandbox/errors';
import type { SignalName } from '../../sandbox/process';
import { printable } from '../../sandbox/text';
import type { Job, SandboxSession } from '../contract/session';
import { groupsOf, listProcesses, membersOf, signalGroups, type ProcessInfo } from './process-table';

const GRACE_MS = 2000;
/** A program that forks as fast as it can needs a few rounds. */
const KILL_ROUNDS = 5;

/** A job with no leader: every process that carries this tree's id. */
export function wholeTree(tree: string): Job {
  return { pid: -1, tree };
}

/** Asks the jobs' processes to end, makes them, and checks. Throws, naming survivors, if some remain. */
export async function endJobs(session: SandboxSession, jobs: Job[]): Promise<void> {
  await Promise.all(jobs.map((job) => endJob(session, job)));
}

async function endJob(session: SandboxSession, job: Job): Promise<void> {
  if (!session.sandbox.posix) return job.process?.signal('SIGKILL');

  // Without /proc, an orphan is known only by the group that it had.
  const known = new Set<number>();
  const survivors = async (): Promise<ProcessInfo[]> => {
    const table = await listProcesses(session, job.tree);
    for (const { group } of membersOf(table, job)) if (group > 1) known.add(group);
    return table.filter(({ group }) => known.has(group));
  };

  let left = await survivors().catch(async (error: unknown) => {
    await job.process?.signal('SIGKILL');
    throw error;
  });
  // An interactive shell ignores TERM and heeds HUP. A suspended program hears neither until it continues.
  const polite: SignalName[] = job.tree ? ['SIGTERM', 'SIGCONT'] : ['SIGTERM', 'SIGHUP', 'SIGCONT'];
  await signalGroups(session, polite, groupsOf(left));
  for (let wait = 10, deadline = Date.now() + GRACE_MS; left.length > 0 && Date.now() < deadline; wait *= 2) {
    await delay(Math.min(wait, deadline - Date.now()));
    left = await survivors();
  }
  for (let round = 0; left.length > 0 && round < KILL_ROUNDS; round++) {
    await signalGroups(session, 'SIGKILL', groupsOf(left));
    await delay(round * 100);
    left = await survivors();
  }
  if (left.length === 0) return;
  const names = left.map(({ pid, name }) => `${pid} (${printable(name)})`).join(', ');
  throw new SandpiperError(
    'failed',
    `These processes would not end: ${names}. Try again, or destroy the sandbox.`,
  );
}
