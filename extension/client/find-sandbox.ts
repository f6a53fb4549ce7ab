import { SandpiperError } from '../sandbox/errors';
import { isSameName } from '../sandbox/text';
import type { SandboxInfo } from './api';
import type { ServiceClient } from './service-client';

/** Wakes no sandbox. */
export async function findSandbox(
  call: ServiceClient['call'],
  name: string,
): Promise<SandboxInfo | undefined> {
  return (await call.state()).sandboxes.find((one) => isSameName(one.name, name));
}

export async function requireSandbox(call: ServiceClient['call'], name: string): Promise<SandboxInfo> {
  const sandbox = await findSandbox(call, name);
  if (sandbox) return sandbox;
  throw new SandpiperError('not-found', `There is no sandbox named ${JSON.stringify(name)}.`);
}
