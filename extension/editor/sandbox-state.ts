// What a sandbox's state and capabilities let the user do with it.
import type { SandboxInfo } from '../client/api';
import type { Availability, Capabilities, Capability } from '../sandbox/capabilities';

/** Whether it runs, or would on being used. */
export function isUsable({ state }: SandboxInfo): boolean {
  return !['absent', 'damaged', 'destroying'].includes(state);
}

export function canPause({ state, capabilities }: SandboxInfo): boolean {
  return state === 'running' && capabilities.pause.available;
}

/** Resuming also tries a login again. */
export function canResume(sandbox: SandboxInfo): boolean {
  return ['paused', 'stopped', 'unreachable', 'needs-key'].includes(sandbox.state) && !lacksKey(sandbox);
}

export function lacksKey({ state, takesKey }: SandboxInfo): boolean {
  return state === 'needs-key' && takesKey;
}

export function availabilityOf({ capabilities }: SandboxInfo, capability: Capability): Availability {
  const known: Partial<Capabilities> = capabilities;
  return (
    known[capability] ?? { available: false, reason: 'The service is older than this window. Restart it.' }
  );
}
