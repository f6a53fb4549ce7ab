import type { ProviderInfo, SandboxInfo, ServiceState } from '../client/api';
import type { Capabilities, Capability } from '../sandbox/capabilities';
import { SandpiperError } from '../sandbox/errors';
import type { Provider } from '../sandbox/provider';
import { declaredCapabilities } from './capabilities/equip';
import { offeredCapabilities } from './capabilities/snapshot';
import { LAST_STEPS } from './lifecycle/tombstones';
import type { ManagedSandbox } from './managed-sandbox';
import type { Registry, UnusableRecord } from './registry/registry';

const NOT_CONNECTED = 'It has not been connected to yet.';

async function capabilitiesOf({ connection, provider, record }: ManagedSandbox): Promise<Capabilities> {
  if (connection.last) return connection.last.capabilities;
  const traits = await provider.traits(record.options).catch(() => undefined);
  return declaredCapabilities(traits ? offeredCapabilities(traits) : [], record.disabledCapabilities);
}

/** `action` completes "it cannot …". */
export async function requireCapability(
  sandbox: ManagedSandbox,
  capability: Capability,
  action: string,
): Promise<void> {
  const availability = (await capabilitiesOf(sandbox))[capability];
  if (!availability.available)
    throw new SandpiperError('unsupported', `${sandbox.name} cannot ${action}: ${availability.reason}`);
}

export async function describeState(registry: Registry): Promise<ServiceState> {
  const { sandboxes } = registry;
  const capabilities = await Promise.all(sandboxes.map(capabilitiesOf));
  return {
    sandboxes: [
      ...sandboxes.map((sandbox, index) => describe(sandbox, capabilities[index] as Capabilities)),
      ...registry.unusable.map(describeUnusable),
    ],
    tombstones: registry.tombstones
      .filter(({ tombstone }) => tombstone !== LAST_STEPS)
      .map(({ record: { identity, name, provider, id }, tombstone = '' }) => ({
        identity,
        name,
        provider,
        id,
        reason: tombstone,
      })),
  };
}

function describe(sandbox: ManagedSandbox, capabilities: Capabilities): SandboxInfo {
  const { record, sync } = sandbox;
  const { last } = sandbox.connection;
  const native = record.transport === 'auto' && capabilities.nativeSyncIn.available;
  return {
    name: record.name,
    provider: record.provider,
    state: sandbox.state,
    detail: sandbox.detail,
    takesKey: sandbox.provider.keyVariable !== undefined,
    identity: record.identity,
    isolated: record.isolated,
    isolation: record.isolation,
    adopted: record.adopted !== undefined,
    transport: last?.transport ?? (native ? 'native' : 'base64'),
    transportReason: last?.transportReason ?? NOT_CONNECTED,
    capabilities,
    root: last?.root,
    expiresAt: sandbox.expiresAt,
    sync: sync && {
      folder: sync.options.folder,
      mode: sync.options.mode,
      watch: sync.options.watch,
      status: sync.status,
    },
    terminals: sandbox.terminals.all.map((terminal) => terminal.info),
    ports: sandbox.ports.info,
    checkpoints: record.checkpoints.map(({ label, createdAt }) => ({ label, createdAt })),
  };
}

function describeUnusable({ reason, ...record }: UnusableRecord): SandboxInfo {
  return {
    ...record,
    state: 'damaged',
    detail: reason,
    takesKey: false,
    isolated: false,
    isolation: 'unknown',
    adopted: false,
    transport: 'base64',
    transportReason: NOT_CONNECTED,
    capabilities: declaredCapabilities([], []),
    terminals: [],
    ports: [],
    checkpoints: [],
  };
}

export async function describeProvider(provider: Provider): Promise<ProviderInfo> {
  const variants = provider.variants.map(async (variant) => {
    const { isolated, isolation } = await provider.traits(provider.resolveOptions(variant.options));
    return { ...variant, isolated, isolation };
  });
  const { id, speed, keyVariable, requires, projectOptions } = provider;
  return {
    id,
    speed,
    keyVariable,
    requires,
    projectOptions,
    canList: provider.list !== undefined,
    variants: await Promise.all(variants),
  };
}
