import type { SandboxInfo } from '../../client/api';
import type { Capability } from '../../sandbox/capabilities';
import { pickSandbox } from '../commands/pick';
import { availabilityOf, isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';

/** The sandbox that a command is about, of those that can do what it needs. */
export function pickCapable(
  connection: ServiceConnection,
  argument: unknown,
  capability: Capability,
  purpose: string,
) {
  const suits = (sandbox: SandboxInfo) => isUsable(sandbox) && availabilityOf(sandbox, capability).available;
  const objection = (sandbox: SandboxInfo) => {
    const availability = availabilityOf(sandbox, capability);
    return availability.available
      ? undefined
      : `It is not possible in ${sandbox.name}. ${availability.reason}`;
  };
  return pickSandbox(connection, argument, { purpose, suits, objection });
}
