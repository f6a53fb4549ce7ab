// An organization may limit how long its sandboxes exist. Daytona then deletes one in whatever state it is.
import { count } from '../../sandbox/text';
import type { Details } from './account';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;

export function deletionTime({ autoDestroyAt }: Details): number | undefined {
  return Date.parse(autoDestroyAt ?? '') || undefined;
}

function roundedDown(milliseconds: number): string {
  if (milliseconds >= 2 * DAY_MS) return count(Math.floor(milliseconds / DAY_MS), 'day');
  if (milliseconds >= 2 * HOUR_MS) return count(Math.floor(milliseconds / HOUR_MS), 'hour');
  return count(Math.max(0, Math.floor(milliseconds / MINUTE_MS)), 'minute');
}

/** Warns at first sight, since the sandbox may be paused by its last hour, and again in that hour. */
export class LifespanWarnings {
  private readonly seen = new Set<string>();

  check(details: Details): { expiresAt: number; warning?: string } | undefined {
    const expiresAt = deletionTime(details);
    if (expiresAt === undefined) return undefined;
    const leftMs = expiresAt - Date.now();
    if (this.seen.has(details.id) && leftMs > HOUR_MS) return { expiresAt };
    this.seen.add(details.id);
    return {
      expiresAt,
      warning:
        `Daytona deletes this sandbox in ${roundedDown(leftMs)}, at the end of its lifespan, even if it is paused. ` +
        'Sync or export what you need before then.',
    };
  }
}
