// The words and icons for a sandbox's state, shared by the tree, the status bar and the pickers.
import type { DisplayState, Loss, SandboxInfo } from '../client/api';
import type { Availability, Capabilities, Capability } from '../sandbox/capabilities';
import { syncFacts, type SyncFact } from '../client/sync-summary';
import type { SyncMode } from '../sandbox/sync';
import { count } from '../sandbox/text';
import { excerpt } from './plain-text';

export interface Appearance {
  text: string;
  icon: string;
  severity?: 'warning' | 'error';
}

export const STATE_APPEARANCES: Record<DisplayState, Appearance> = {
  running: { text: 'running', icon: 'vm-running' },
  paused: { text: 'paused', icon: 'debug-pause' },
  stopped: { text: 'stopped', icon: 'vm-outline' },
  absent: { text: 'gone', icon: 'circle-slash', severity: 'warning' },
  booting: { text: 'booting', icon: 'loading~spin' },
  pausing: { text: 'pausing', icon: 'loading~spin' },
  destroying: { text: 'destroying', icon: 'loading~spin' },
  'needs-key': { text: 'needs key', icon: 'key', severity: 'warning' },
  unreachable: { text: 'out of reach', icon: 'debug-disconnect', severity: 'warning' },
  damaged: { text: 'damaged', icon: 'error', severity: 'error' },
};

export const MODE_TEXTS: Record<SyncMode, string> = {
  'two-way': 'changes sync both ways',
  review: 'its changes wait for your review',
  push: 'none of its changes come back',
};

export function summaryOf(sandbox: SandboxInfo, now: number): string {
  const { state, provider, isolated, expiresAt } = sandbox;
  const parts = [STATE_APPEARANCES[state].text, provider];
  if (!isolated && state !== 'damaged') parts.push('not isolated');
  if (expiresAt !== undefined && state === 'running') parts.push(timeLeft(expiresAt - now));
  return parts.filter(Boolean).join(' · ');
}

function timeLeft(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return 'under a minute left';
  return minutes < 60 ? `${minutes} min left` : `${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
}

type Sync = NonNullable<SandboxInfo['sync']>;

const SYNC_APPEARANCES: Record<SyncFact['kind'], Omit<Appearance, 'text'>> = {
  halted: { icon: 'error', severity: 'error' },
  failed: { icon: 'error', severity: 'error' },
  conflicts: { icon: 'warning', severity: 'warning' },
  held: { icon: 'eye' },
  offline: { icon: 'sync-ignored' },
  syncing: { icon: 'sync~spin' },
  differing: { icon: 'arrow-right' },
  skipped: { icon: 'info' },
  polling: { icon: 'watch' },
  'on-request': { icon: 'sync' },
  'in-sync': { icon: 'check' },
};

export function syncAppearance(sync: Sync): Appearance {
  const facts = syncFacts(sync);
  const text = facts.map((fact) => fact.text).join(', ');
  return { text: text.charAt(0).toUpperCase() + text.slice(1), ...SYNC_APPEARANCES[facts[0].kind] };
}

/** What a click on a sandbox's sync status does. */
export function syncAction(sync: Sync): { title: string; command: string } {
  const [{ kind }] = syncFacts(sync);
  if (kind === 'conflicts' || kind === 'held')
    return { title: 'Show Sandbox Changes', command: 'sandpiper.showChanges' };
  if (kind === 'skipped') return { title: 'Show Skipped Files', command: 'sandpiper.showSkipped' };
  return { title: 'Sync Now', command: 'sandpiper.sync' };
}

/** As in "a.txt and 2 other files". */
export function someOf([first = '', ...others]: readonly string[]): string {
  return others.length > 0 ? `${first} and ${count(others.length, 'other file')}` : first;
}

export function lossLines(losses: readonly Loss[]): string[] {
  return losses.flatMap((loss) => ['', loss.summary, ...excerpt(loss.items, 4)]);
}

/** `nativeSyncIn` reads as "Native sync in". */
export function spelledOut(identifier: string): string {
  const words = identifier.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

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
