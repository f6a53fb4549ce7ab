import {
  type Availability,
  CAPABILITIES,
  type Capabilities,
  type Capability,
} from '../../sandbox/capabilities';
import type { Traits } from '../../sandbox/provider';

/** Why each of some capabilities is missing. */
export type Objections = Partial<Record<Capability, string>>;

export function snapshotOf(
  declared: readonly Capability[],
  disabled: readonly Capability[],
  objections: Objections,
): Capabilities {
  const own = (name: Capability): string | undefined => {
    if (!declared.includes(name)) return 'The provider does not offer it.';
    return disabled.includes(name) ? 'It was turned off.' : objections[name];
  };
  const native = (): string | undefined => {
    const missing = (['nativeSyncIn', 'nativeSyncOut'] as const).find(own);
    return missing && `It needs native sync both ways, and ${missing} is missing.`;
  };
  const availability = (name: Capability): Availability => {
    const needsNative = name === 'nativeSyncIn' || name === 'nativeSyncOut' || name === 'concurrentSync';
    const reason = own(name) ?? (needsNative ? native() : name === 'secrets' ? own('network') : undefined);
    return Object.freeze(reason === undefined ? { available: true } : { available: false, reason });
  };
  return Object.freeze(
    Object.fromEntries(CAPABILITIES.map((name) => [name, availability(name)])),
  ) as Capabilities;
}

/** What the provider declares, and what the service can do in any sandbox. */
export function offeredCapabilities({ capabilities, isolated }: Traits): Capability[] {
  return [...capabilities, 'git', 'search', ...(isolated ? (['agents'] as const) : [])];
}
