// The words and icons for a sandbox's state, shared by the tree, the status bar and the pickers.
import type { DisplayState, SandboxInfo } from '../client/api';
import { syncFacts, type SyncFact } from '../client/sync-summary';
import type { SyncMode } from '../sandbox/sync';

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
