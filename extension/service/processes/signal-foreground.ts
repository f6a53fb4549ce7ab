import { SandpiperError } from '../../sandbox/errors';
import type { SignalName } from '../../sandbox/process';
import type { Job, SandboxSession } from '../contract/session';
import { listProcesses, signalGroups } from './process-table';

/** Signals whatever a terminal's shell has in the foreground. It never kills the shell itself. */
export async function signalForeground(session: SandboxSession, job: Job, name: SignalName): Promise<void> {
  const shell = (await listProcesses(session)).find(({ pid }) => pid === job.pid);
  const group = shell && shell.foregroundGroup > 0 ? shell.foregroundGroup : job.pid;
  if (group === job.pid && name === 'SIGKILL') {
    throw new SandpiperError('refused', 'Only the shell is in the foreground. Close the terminal to end it.');
  }
  await (session.sandbox.posix ? signalGroups(session, name, [group]) : job.process?.signal(name));
}
