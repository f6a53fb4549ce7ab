// E2B cancels a request after 70 seconds, or when its client goes, and drops a sandbox whose pause was cancelled.
// The pause at the end of a lifetime belongs to no request. So a sandbox is paused by ending its lifetime.
import { setTimeout as delay } from 'node:timers/promises';
import { SandpiperError } from '../../sandbox/errors';
import type { Account, Details } from './account';
import { lostInPause, setBackInPause } from './failures';

const PATIENCE_MINUTES = 15;
/** For the clocks of E2B's API and of its database. */
const SKEW_MS = 2000;
const POLL_MS = [50, 1000] as const;

/** False only for an adopted sandbox, which the end of its lifetime would delete. */
export function pausesOnTimeout({ lifecycle }: Details): boolean {
  return lifecycle?.onTimeout === 'pause';
}

/** Returns once it is saved, as it was when `details` were seen or later. */
export async function pause(account: Account, details: Details): Promise<void> {
  const { sandboxID: id } = details;
  const isOver = async () => {
    // Asked first, since a machine that has just died or begun to pause also gives "not-running".
    const hasBegun = (await account.details(id))?.state !== 'running';
    return (await account.setLifetime(id, 0)) === 'not-running' && hasBegun;
  };
  const [outcome] = await Promise.allSettled([
    pausesOnTimeout(details) ? pollUntil(isOver) : account.requestPause(id),
  ]);
  const after = await account.details(id);
  if (!after) throw lostInPause();
  // After a save that failed, E2B shows the one before. Only `endAt`, which is when a save began, gives that away.
  const isOlder = after.state === 'paused' && Date.parse(after.endAt) < details.seenAt - SKEW_MS;
  if (details.state === 'running' && isOlder) throw setBackInPause();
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
