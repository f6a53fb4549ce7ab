import type { Operation, Sandbox } from '../../sandbox/provider';
import { equip, type Equipped } from '../capabilities/equip';
import { offeredCapabilities } from '../capabilities/snapshot';
import type { ManagedSandbox } from '../managed-sandbox';

/** A provider's link, with what it turned out to be able to do. */
export interface Link extends Equipped {
  readonly sandbox: Sandbox;
}

export async function openLink(managed: ManagedSandbox, operation: Operation): Promise<Link> {
  const { provider, record } = managed;
  const traits = await provider.traits(record.options);
  const sandbox = await provider.connect(managed.ref, operation);
  try {
    const equipped = await equip(sandbox, {
      declared: offeredCapabilities(traits),
      disabled: record.disabledCapabilities,
      transport: record.transport,
      signal: operation.signal,
    });
    return { ...equipped, sandbox };
  } catch (error) {
    await managed.attempt('close the link', () => sandbox.close());
    throw error;
  }
}
