import type { SandboxInfo, ServiceState, Tombstone } from '../../client/model';
import type { Capabilities } from '../../sandbox/capabilities';
import { declaredCapabilities } from '../capabilities/negotiate';
import { capabilitiesOf } from '../sandbox/capabilities';
import type { SandboxController } from '../sandbox/controller';
import { displayOf } from '../sandbox/display';
import type { Registry, UnusableRecord } from './registry';

const NOT_CONNECTED = 'It has not been connected to yet.';

export async function describeState(registry: Registry): Promise<ServiceState> {
  const { sandboxes } = registry;
  const capabilities = await Promise.all(sandboxes.map(capabilitiesOf));
  return {
    sandboxes: [
      ...sandboxes.map((sandbox, index) => describe(sandbox, capabilities[index] as Capabilities)),
      ...registry.unusable.map(describeUnusable),
    ],
    tombstones: registry.tombstones.flatMap(describeTombstone),
  };
}

/** Every sandbox is a tombstone while its files are removed. Until that fails, nobody needs to be told. */
function describeTombstone({ record, state, host }: SandboxController): Tombstone[] {
  if (state.kind !== 'tombstone' || state.reason === undefined) return [];
  const { identity, name, provider, id } = record;
  return [{ identity, name, provider, id, reason: host.redact(state.reason) }];
}

function describe(sandbox: SandboxController, capabilities: Capabilities): SandboxInfo {
  const { record, lastSession: last } = sandbox;
  const { state, detail } = displayOf(sandbox.state);
  const native = record.transport === 'auto' && capabilities.nativeSyncIn.available;
  const info: SandboxInfo = {
    name: record.name,
    provider: record.provider,
    state,
    detail: detail && sandbox.host.redact(detail),
    takesKey: sandbox.provider.keyVariable !== undefined,
    identity: record.identity,
    isolated: record.isolated,
    isolation: record.isolation,
    adopted: record.adopted !== undefined,
    agent: record.agent,
    transport: last?.transport ?? (native ? 'native' : 'base64'),
    transportReason: last?.transportReason ?? NOT_CONNECTED,
    capabilities,
    root: last?.root,
    posix: last?.posix,
    expiresAt: sandbox.expiresAt,
    sync: undefined,
    terminals: [],
    ports: [],
    checkpoints: record.checkpoints.map(({ label, createdAt }) => ({ label, createdAt })),
  };
  for (const part of sandbox.parts) Object.assign(info, part.info);
  return info;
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
