import type { SandboxContext } from '../contract/sandbox-context';
import type { SandboxSession } from '../contract/session';
import { isShell, listProcesses, startedByUs } from './process-table';

/** What runs because of us, except the terminals' own shells. */
export async function listPrograms(
  sandbox: Pick<SandboxContext, 'jobs' | 'tree'>,
  session: SandboxSession,
): Promise<{ name: string; pid: number }[]> {
  if (!session.sandbox.posix)
    return sandbox.jobs.filter((job) => !job.isShell).map(({ pid }) => ({ name: 'a command', pid }));
  const table = await listProcesses(session, sandbox.tree);
  const shells = new Set(sandbox.jobs.filter((job) => job.isShell).map(({ pid }) => pid));
  const ours = startedByUs(table, sandbox.jobs);
  // One for each job, since its children may be short-lived.
  const programs = ours.filter((process) => !(shells.has(process.pid) && isShell(process)));
  return programs.filter((process) => !programs.some(({ pid }) => pid === process.parent));
}
