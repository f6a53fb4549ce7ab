// The E2B provider, pointed at a stand-in of the test's own.
import { randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { createE2bProvider } from '../../../extension/providers/e2b/provider';
import type { SandboxProcess, SpawnRequest } from '../../../extension/sandbox/process';
import type { ProviderContext, Sandbox, SandboxRef } from '../../../extension/sandbox/provider';
import { temporaryFolder } from '../folders';
import { startE2bServer, type Conditions } from './server';

export const operation = (signal = new AbortController().signal) => ({ signal, progress() {}, log() {} });

export function providerWith(environment: Record<string, string | undefined>) {
  return createE2bProvider({ environment: () => environment } as ProviderContext);
}

export async function serverForTest(conditions: Partial<Conditions> = {}) {
  const server = await startE2bServer(conditions);
  onTestFinished(() => server.close());
  return server;
}

export async function accountForTest(conditions: Partial<Conditions> = {}) {
  const server = await serverForTest(conditions);
  const environment: Record<string, string | undefined> = { ...server.environment };
  const provider = providerWith(environment);
  const newRef = (options = {}): SandboxRef => ({
    identity: randomUUID(),
    name: 'box',
    options: provider.resolveOptions(options),
    folder: temporaryFolder(),
  });
  async function create(options = {}) {
    const ref = newRef(options);
    ref.id = await provider.create(ref, operation());
    return { ref, machine: server.machines().find(({ id }) => id === ref.id)! };
  }
  async function connect(ref: SandboxRef) {
    const sandbox = await provider.connect(ref, operation());
    onTestFinished(() => sandbox.close());
    return sandbox;
  }
  return { server, environment, provider, newRef, create, connect };
}

export async function sandboxForTest(conditions: Partial<Conditions> = {}) {
  const account = await accountForTest(conditions);
  const { ref, machine } = await account.create();
  return { ...account, ref, machine, sandbox: await account.connect(ref) };
}

export async function runScript(sandbox: Sandbox, script: string, request: Partial<SpawnRequest> = {}) {
  const process = await sandbox.spawn({ argv: ['sh', '-c', script], ...request });
  process.stdin.end();
  const [stdout, stderr] = await Promise.all([buffer(process.stdout), buffer(process.stderr)]);
  return { stdout: stdout.toString(), stderr: stderr.toString(), end: await process.ended };
}

/** Returns a function that gives all that the process has printed so far. */
export function screenOf(process: SandboxProcess) {
  let screen = '';
  process.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  return () => screen;
}
