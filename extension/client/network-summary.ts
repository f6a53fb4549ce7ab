import type { HostTotal } from './model';

/** As in "2 blocked, 200 allowed". */
export function describeCounts(counts: HostTotal['counts']): string {
  return (['blocked', 'refused', 'failed', 'allowed'] as const)
    .filter((outcome) => counts[outcome] > 0)
    .map((outcome) => `${counts[outcome].toLocaleString('en')} ${outcome}`)
    .join(', ');
}
