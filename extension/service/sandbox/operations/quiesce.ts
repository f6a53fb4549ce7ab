import type { SandboxSession } from '../../contract/session';
import {
  groupsOf,
  listProcesses,
  signalGroups,
  startedByUs,
  suspendGroups,
} from '../../processes/process-table';
import type { Lock } from '../controller';
import { EVEN_IF_FULL } from '../record';

/** Suspends what we started, so that nothing new is written between the last sync and the delete. */
export async function suspendJobs({ sandbox }: Lock, session: SandboxSession): Promise<void> {
  const { jobs } = sandbox;
  const table = await listProcesses(session, sandbox.tree);
  // What the user has suspended stays so afterwards.
  const running = startedByUs(table, jobs).filter((process) => !process.stopped);
  // Shells go first and come back last. One that saw its job stop would take the terminal from it.
  const leaders = running.filter((process) => jobs.some((job) => job.pid === process.pid));
  const suspended = groupsOf([...leaders, ...running]);
  if (suspended.length === 0) return;
  await sandbox.update(() => ({ suspended }), EVEN_IF_FULL);
  await suspendGroups(session, suspended);
}

export async function continueSuspended({ sandbox }: Lock, session: SandboxSession): Promise<void> {
  const { suspended } = sandbox.record;
  if (suspended.length === 0) return;
  await signalGroups(session, 'SIGCONT', suspended.toReversed());
  await sandbox.update(() => ({ suspended: [] }), EVEN_IF_FULL);
}
