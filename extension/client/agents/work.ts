// What an agent has left in its sandbox.
import { existsSync } from 'node:fs';
import path from 'node:path';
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
  /** Its folder is the top of a git repository. */
  isRepository: boolean;
}

/** Syncs first, so that the held changes are current. */
export async function findWork(call: ServiceClient['call'], name: string, task: string): Promise<Work> {
  const { identity, losses } = await call.losses(name, task);
  const { pending } = await call.changes(name);
  const hasCommits = losses.some(({ kind, items }) => kind === 'repositories' && items.includes('.git'));
  const folder = (await call.state()).sandboxes.find((one) => one.identity === identity)?.sync?.folder;
  const isRepository = folder !== undefined && existsSync(path.join(folder, '.git'));
  return { identity, pending, losses, hasCommits: hasCommits && isRepository, isRepository };
}

/** How the user takes the work, if there is any. */
export function wayHome({ pending, hasCommits, isRepository }: Work): 'merge' | 'accept' | undefined {
  if (!hasCommits && pending.length === 0) return undefined;
  return isRepository ? 'merge' : 'accept';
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
