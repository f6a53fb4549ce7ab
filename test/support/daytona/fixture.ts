// The Daytona provider with the built SDK, pointed at a stand-in of the test's own.
import { onTestFinished } from 'vitest';
import { createDaytonaProvider } from '../../../extension/providers/daytona/provider';
import { operation, providerContext } from '../provider-context';
import { type Conditions, startDaytonaServer } from './server';

/** What the conformance suite holds it to. */
export const DAYTONA = {
  capabilities: [
    'nativeSyncIn',
    'nativeSyncOut',
    'concurrentSync',
    'independentCommands',
    'persistentTerminals',
    'reconnect',
    'pause',
  ],
  isolated: true,
  pauseStops: true,
} as const;

export async function daytonaForTest(conditions: Partial<Conditions> = {}) {
  const server = await startDaytonaServer(conditions);
  const environment: Record<string, string | undefined> = { ...server.environment };
  const context = providerContext({ environment: () => environment });
  const provider = createDaytonaProvider(context);
  onTestFinished(() => server.close().finally(context.dispose));

  const newRef = (options = {}) => context.newRef(provider, options);
  async function create(options = {}) {
    const unborn = newRef(options);
    const ref = { ...unborn, id: await provider.create(unborn, operation()) };
    const connect = async () => {
      const sandbox = await provider.connect(ref, operation());
      onTestFinished(() => sandbox.close());
      return sandbox;
    };
    return { ref, connect, machine: server.plane.machines.at(-1)! };
  }
  return { server, environment, context, provider, newRef, create };
}
