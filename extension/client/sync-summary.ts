// How a sandbox's sync stands, for the editor and `ls` alike. "In sync" is said only when there is nothing else to say.
import { count } from '../sandbox/text';
import type { SandboxInfo } from './api';

type Sync = SandboxInfo['sync'];

export interface SyncFact {
  kind:
    | 'halted'
    | 'failed'
    | 'conflicts'
    | 'held'
    | 'offline'
    | 'syncing'
    | 'differing'
    | 'skipped'
    | 'polling'
    | 'on-request'
    | 'in-sync';
  text: string;
}

/** Whatever most needs the user's attention comes first. */
export function syncFacts({ status, watch }: NonNullable<Sync>): [SyncFact, ...SyncFact[]] {
  const { phase, progress, conflicts, held, skipped, differing = 0, polling } = status;
  const candidates: [SyncFact['kind'], unknown, string][] = [
    ['halted', phase === 'halted', 'sync halted'],
    ['failed', phase === 'failed', 'sync failed'],
    ['conflicts', conflicts, count(conflicts, 'conflict')],
    ['held', held, `${count(held, 'change')} to review`],
    ['offline', phase === 'offline', 'not syncing'],
    ['syncing', phase === 'syncing', progress ? `syncing ${progress.done}/${progress.total}` : 'syncing'],
    ['differing', differing, `${count(differing, 'change')} only in the sandbox`],
    ['skipped', skipped, `${count(skipped, 'file')} skipped`],
    ['polling', polling && phase !== 'offline', 'watch lost, polling'],
    ['on-request', !watch && phase === 'idle', 'syncs when asked'],
  ];
  const [first, ...others] = candidates.flatMap(([kind, holds, text]) => (holds ? [{ kind, text }] : []));
  return first ? [first, ...others] : [{ kind: 'in-sync', text: 'in sync' }];
}

/** Held changes and conflicts. */
export function pendingCount(sync: Sync): number {
  return sync ? sync.status.held + sync.status.conflicts : 0;
}

/** Why sync has halted or failed, if it has. */
export function syncProblem(sync: Sync): string | undefined {
  return sync?.status.halt?.message ?? sync?.status.error;
}
