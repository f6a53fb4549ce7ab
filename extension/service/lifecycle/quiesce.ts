import type { ManagedSandbox } from '../managed-sandbox';
import { groupsOf, listProcesses, membersOf, signalGroups, suspendGroups } from '../processes/process-table';
import type { Link } from './link';

/** Suspends what we started, so that nothing new is written between the last sync and the delete. */
export async function suspendJobs(sandbox: ManagedSandbox, link: Link): Promise<void> {
  const { jobs } = sandbox;
  const table = await listProcesses(link, sandbox.tree);
  // What the user has suspended stays so afterwards.
  const running = [
    ...jobs.flatMap((job) => membersOf(table, job)),
    ...table.filter(({ inTree }) => inTree),
  ].filter((process) => !process.stopped);
  // Shells go first and come back last. One that saw its job stop would take the terminal from it.
  const leaders = running.filter((process) => jobs.some((job) => job.pid === process.pid));
  const suspended = groupsOf([...leaders, ...running]);
  if (suspended.length === 0) return;
  await sandbox.store({ suspended });
  await suspendGroups(link, suspended);
}

export async function continueSuspended(sandbox: ManagedSandbox, link: Link): Promise<void> {
  const { suspended } = sandbox.record;
  if (suspended.length === 0) return;
  await signalGroups(link, 'SIGCONT', suspended.toReversed());
  await sandbox.store({ suspended: [] });
}
