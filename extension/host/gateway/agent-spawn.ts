import { startCancelled } from '../../sandbox/errors';
import { type LaunchSite, planLaunch } from '../../sandbox/launch';
import { LaunchOutput } from '../../sandbox/launch-output';
import type { SandboxProcess, SpawnRequest } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { withDeadline } from '../../sandbox/waiting';
import { START_SECONDS, startIsLate } from './process';

/**
 * Has the agent start a program through the same launcher as a gateway would. So the login profile is read anew for
 * each, and a tool that was installed a moment ago is on its PATH.
 */
export async function spawnThroughAgent(
  agent: Pick<Sandbox, 'spawn' | 'closed'>,
  site: LaunchSite,
  request: SpawnRequest,
): Promise<SandboxProcess> {
  const { terminal, signal = new AbortController().signal } = request;
  const launch = planLaunch(request, site);
  const process = await agent.spawn({ argv: launch.argv, env: launch.env, terminal, signal });
  const output = new LaunchOutput(launch);
  process.stdout.pipe(output.stdout);
  process.stderr.pipe(output.stderr);
  try {
    await withDeadline(START_SECONDS * 1000, startIsLate, signal, () => output.started());
  } catch (error) {
    await process.signal('SIGKILL');
    process.dispose();
    agent.closed.throwIfAborted();
    throw signal.aborted ? startCancelled() : error;
  }
  return { ...process, stdout: output.stdout, stderr: output.stderr };
}
