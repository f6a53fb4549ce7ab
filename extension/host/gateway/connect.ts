// Connects to a sandbox behind a gateway: through the agent where that can run, and else through the shell alone.
import { connectAgent } from '../../agent/connect';
import type { Capability } from '../../sandbox/capabilities';
import { SandpiperError } from '../../sandbox/errors';
import type { LaunchSite } from '../../sandbox/launch';
import type { Sandbox } from '../../sandbox/provider';
import { cancellationOf, withAbortListener, withDeadline } from '../../sandbox/waiting';
import { readBuilds } from '../uploaded-programs';
import { type AgentPlace, openAgentLink } from './agent-link';
import { spawnThroughAgent } from './agent-spawn';
import type { ControlShell } from './control-shell';
import type { Gateway } from './gateway';
import { GatewaySandbox } from './sandbox';

/** Leaves time to answer a question about a key. */
const OPEN_SECONDS = 180;

const FROM_AGENT = [
  'nativeSyncIn',
  'nativeSyncOut',
  'concurrentSync',
  'watch',
  'persistentTerminals',
] as const;

/** What a sandbox behind a gateway can do, if the agent runs there. */
export const GATEWAY_CAPABILITIES = [
  ...FROM_AGENT,
  'streamingOutput',
  'duplexCommands',
  'independentCommands',
  'reconnect',
] as const;

export interface GatewaySite extends LaunchSite, AgentPlace {
  shell: string;
  /** The `dist` folder that has the agents. */
  installation: string;
  /** The provider's own capabilities that need the agent too. */
  needAgent?: readonly Capability[];
}

/** Takes the control shell over, which closes with the sandbox's link, or at once after a failure. */
export async function connectThrough(
  gateway: Gateway,
  controlShell: ControlShell,
  site: GatewaySite,
  signal: AbortSignal,
): Promise<Sandbox> {
  const late = () =>
    new SandpiperError(
      'unavailable',
      `The sandbox did not answer within ${OPEN_SECONDS} s. Check that it is running.`,
    );
  const open = async (signal: AbortSignal) => {
    const link = await openAgentLink(gateway, await readBuilds(site.installation, 'agent'), site, signal);
    return typeof link === 'string'
      ? link
      : { link, ...(await connectAgent(link, { hostname: '', signal })) };
  };
  const agent = await withDeadline(OPEN_SECONDS * 1000, late, signal, open).catch(async (error: unknown) => {
    await controlShell.close();
    throw signal.aborted ? cancellationOf(signal) : error;
  });
  if (typeof agent === 'string') {
    const lacks = Object.fromEntries([...FROM_AGENT, ...(site.needAgent ?? [])].map((name) => [name, agent]));
    return Object.assign(new GatewaySandbox(gateway, controlShell, site), { lacks });
  }

  const { link, closed, files, attach, dial, listen, answerDatagrams } = agent;
  const linkClosed = new Promise((resolve) =>
    closed.aborted ? resolve(0) : closed.addEventListener('abort', resolve),
  );
  const finished = withAbortListener(
    controlShell.closed,
    () => link.destroy(controlShell.closed.reason as Error),
    () => linkClosed,
  ).then(() => controlShell.close());
  return {
    root: site.root,
    shell: [site.shell],
    posix: true,
    closed,
    files,
    attach,
    dial,
    listen,
    answerDatagrams,
    spawn: (request) => spawnThroughAgent(agent, site, request),
    close: () => agent.close().then(() => finished),
  };
}
