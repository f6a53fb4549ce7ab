import type { Capabilities, Capability } from '../../sandbox/capabilities';
import { SandpiperError } from '../../sandbox/errors';
import { declaredCapabilities } from '../capabilities/negotiate';
import { offeredCapabilities } from '../capabilities/snapshot';
import type { SandboxController } from './controller';

/** As of its last session, or else as its provider declares them. */
export async function capabilitiesOf(sandbox: SandboxController): Promise<Capabilities> {
  const { lastSession, provider, record } = sandbox;
  if (lastSession) return lastSession.capabilities;
  const traits = await provider.traits(record.options).catch(() => undefined);
  return declaredCapabilities(traits ? offeredCapabilities(traits) : [], record.disabledCapabilities);
}

/** `action` completes "it cannot …". */
export async function requireCapability(
  sandbox: SandboxController,
  capability: Capability,
  action: string,
): Promise<void> {
  const availability = (await capabilitiesOf(sandbox))[capability];
  if (!availability.available)
    throw new SandpiperError('unsupported', `${sandbox.name} cannot ${action}: ${availability.reason}`);
}
