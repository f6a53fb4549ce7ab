// The E2B provider, pointed at a stand-in of the test's own.
import { onTestFinished } from 'vitest';
import { createE2bProvider } from '../../../extension/providers/e2b/provider';
import type { SandboxRef } from '../../../extension/sandbox/provider';
import { operation, providerContext } from '../provider-context';
import { startE2bServer, type Conditions } from './server';

export const E2B_CAPABILITIES = [
  'nativeSyncIn',
  'nativeSyncOut',
  'concurrentSync',
  'watch',
  'streamingOutput',
  'duplexCommands',
  'independentCommands',
  'persistentTerminals',
  'reconnect',
  'pause',
  'checkpoint',
  'ports',
  'network',
] as const;

export async function serverForTest(conditions: Partial<Conditions> = {}) {
  const server = await startE2bServer(conditions);
  onTestFinished(() => server.close());
  return server;
}

export async function accountForTest(conditions: Partial<Conditions> = {}) {
  const server = await serverForTest(conditions);
  const environment: Record<string, string | undefined> = { ...server.environment };
  const context = providerContext({ environment: () => environment });
  onTestFinished(() => context.dispose());
  const provider = createE2bProvider(context);
  const newRef = (options = {}) => context.newRef(provider, options);
  async function create(options = {}) {
    const ref = newRef(options);
    ref.id = await provider.create(ref, operation());
    return { ref, machine: server.machines().find(({ id }) => id === ref.id)! };
  }
  async function connect(ref: SandboxRef, through = provider) {
    const sandbox = await through.connect(ref, operation());
    onTestFinished(() => sandbox.close());
    return sandbox;
  }
  return { server, environment, context, provider, newRef, create, connect };
}

export async function sandboxForTest(conditions: Partial<Conditions> = {}) {
  const account = await accountForTest(conditions);
  const { ref, machine } = await account.create();
  return { ...account, ref, machine, sandbox: await account.connect(ref) };
}
