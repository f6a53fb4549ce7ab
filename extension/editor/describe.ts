// The words and icons for a sandbox's state, shared by the tree, the status bar and the pickers.
import type { DisplayState, Loss, SandboxInfo } from '../client/api';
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

/** Whatever most needs the user's attention comes first. */
export function syncAppearance({ status, watch }: NonNullable<SandboxInfo['sync']>): Appearance {
  const { phase, conflicts, held, progress } = status;
  if (phase === 'halted') return { text: 'Sync halted', icon: 'error', severity: 'error' };
  if (phase === 'failed') return { text: 'Sync failed', icon: 'error', severity: 'error' };
  const toReview = held > 0 ? `${count(held, 'change')} to review` : undefined;
  if (conflicts > 0) {
    const text = [count(conflicts, 'conflict'), toReview].filter(Boolean).join(', ');
    return { text, icon: 'warning', severity: 'warning' };
  }
  if (toReview) return { text: toReview, icon: 'eye' };
  if (phase === 'offline') return { text: 'Not syncing', icon: 'sync-ignored' };
  if (phase === 'syncing') {
    return { text: progress ? `Syncing ${progress.done}/${progress.total}` : 'Syncing', icon: 'sync~spin' };
  }
  return watch ? { text: 'In sync', icon: 'check' } : { text: 'Syncs when asked', icon: 'sync' };
}

export function lossLines(losses: readonly Loss[]): string[] {
  return losses.flatMap((loss, index) => [...(index ? [''] : []), loss.summary, ...excerpt(loss.items, 4)]);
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
