// What an agent has left in its sandbox.
import type { PendingChange } from '../../sandbox/sync';
import { count, listed } from '../../sandbox/text';
import type { Loss } from '../api';
import type { ServiceClient } from '../service-client';

export interface Work {
  identity: string;
  pending: PendingChange[];
  /** All that discarding the sandbox would lose. */
  losses: Loss[];
  /** It has commits that the repository here lacks. */
  hasCommits: boolean;
}

/** Syncs first, so that the held changes are current. */
export async function findWork(call: ServiceClient['call'], name: string, task: string): Promise<Work> {
  const { identity, losses } = await call.losses(name, task);
  const { pending } = await call.changes(name);
  const hasCommits = losses.some(({ kind, items }) => kind === 'repositories' && items.includes('.git'));
  return { identity, pending, losses, hasCommits };
}

export function canComeHome({ pending, hasCommits }: Work): boolean {
  return hasCommits || pending.length > 0;
}

export function isAllHome({ losses }: Work): boolean {
  return !losses.some(({ blocking }) => blocking);
}

/** Completes "NAME has …". */
export function describeWork(work: Work): string {
  const { pending, hasCommits, losses } = work;
  const parts = [
    ...(hasCommits ? ['new commits'] : []),
    ...(pending.length > 0 ? [count(pending.length, 'changed file')] : []),
  ];
  if (parts.length > 0) return listed(parts);
  const others = losses.filter(({ blocking }) => blocking).map(({ summary }) => summary.replace(/\.$/, ''));
  return others.length > 0 ? `nothing to merge, but ${listed(others)}` : 'no work that your folder lacks';
}
