import { count } from '../../sandbox/text';
import type { Account, Details } from './account';
import { expired, notRunning } from './failures';

const MINUTE_MS = 60_000;
const WARNING_MS = 10 * MINUTE_MS;
/** A renewal that falls short by more than a slow answer explains was cut by the plan's cap. */
const SLACK_MS = 30_000;

export async function runningDetails(account: Account, id: string): Promise<Details> {
  const details = await account.details(id);
  if (!details) throw expired('unavailable');
  if (details.state !== 'running') throw notRunning();
  return details;
}

/** E2B's own call would shorten a longer lifetime, and says nothing when it stops at the cap. */
export async function renew(account: Account, id: string): Promise<{ expiresAt: number; warning?: string }> {
  const wantedMs = account.lifetimeSeconds * 1000;
  let details = await runningDetails(account, id);
  // E2B tells the time in whole seconds, so this can only overestimate what remains.
  if (details.remainingMs < wantedMs) {
    await account.setLifetime(id);
    details = await runningDetails(account, id);
  }
  const expiresAt = Date.parse(details.endAt);
  if (details.remainingMs > Math.min(wantedMs - SLACK_MS, WARNING_MS)) return { expiresAt };
  const left = count(Math.ceil(details.remainingMs / MINUTE_MS), 'minute');
  const fate = details.lifecycle?.onTimeout === 'pause' ? 'pauses' : 'deletes';
  return {
    expiresAt,
    warning:
      `E2B ${fate} this sandbox in ${left}, when it has run for as long as your plan allows. ` +
      'Pause and resume it at a good moment to start that count again.',
  };
}
