// E2B cancels a request after 70 seconds, or when its client goes, and drops a sandbox whose pause was cancelled.
// The pause at the end of a lifetime belongs to no request. So a sandbox is paused by ending its lifetime.
import { setTimeout as delay } from 'node:timers/promises';
import { SandpiperError } from '../../sandbox/errors';
import type { Account, Details } from './account';
import { lostInPause } from './failures';

const PATIENCE_MINUTES = 15;
const POLL_MS = [50, 1000] as const;

/** False only for an adopted sandbox, which the end of its lifetime would delete. */
export function pausesOnTimeout({ lifecycle }: Details): boolean {
  return lifecycle?.onTimeout === 'pause';
}

/** Returns once it is wholly saved. */
export async function pause(account: Account, details: Details): Promise<void> {
  const { sandboxID: id } = details;
  const isOver = async () =>
    (await account.setLifetime(id, 0)) === 'not-running' && (await account.details(id))?.state !== 'running';
  const [outcome] = await Promise.allSettled([
    pausesOnTimeout(details) ? pollUntil(isOver) : account.requestPause(id),
  ]);
  if (!(await account.details(id))) throw lostInPause();
  if (outcome.status === 'rejected') throw outcome.reason;
}

/** Waits out a pause that is under way. E2B would wait for 70 seconds, and then turn to an older save. */
export async function resume(account: Account, id: string, lifetimeSeconds?: number): Promise<void> {
  await pollUntil(async () => (await account.setLifetime(id, lifetimeSeconds)) !== 'saving');
  await account.resume(id, lifetimeSeconds);
}

async function pollUntil(isOver: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MINUTES * 60_000;
  for (let waitMs: number = POLL_MS[0]; !(await isOver()); waitMs = Math.min(2 * waitMs, POLL_MS[1])) {
    if (Date.now() > deadline) {
      throw new SandpiperError(
        'unavailable',
        `After ${PATIENCE_MINUTES} minutes, E2B has not finished pausing the sandbox. Look at it in E2B's dashboard.`,
      );
    }
    await delay(waitMs);
  }
}
