// Which processes to end when a sandbox is over a limit.
import { total, type Usage } from './usage';

/** The largest, until they make up for `excess`. Nothing, if even all of them would not. */
export function memoryVictims(candidates: readonly Usage[], excess: number): Usage[] {
  const victims: Usage[] = [];
  for (const row of candidates.toSorted((a, b) => b.memory - a.memory)) {
    victims.push(row);
    if ((excess -= row.memory) <= 0) return victims;
  }
  return [];
}

/**
 * Whole sessions, since what is left of a storm would start it again: those that hold much of the limit, and then
 * the newest, until half of the limit is free. A terminal keeps its shell.
 */
export function stormVictims(candidates: readonly Usage[], limit: number): Usage[] {
  const bySession = new Map<number, Usage[]>();
  for (const row of candidates.toSorted((a, b) => b.startedAt - a.startedAt)) {
    if (!bySession.has(row.session)) bySession.set(row.session, []);
    bySession.get(row.session)?.push(row);
  }
  const sessions = [...bySession.values()];
  const isLarge = (session: Usage[]) => threadsOf(session) > limit / 4;
  const large = sessions.filter(isLarge).sort((a, b) => threadsOf(b) - threadsOf(a));

  let remaining = threadsOf(candidates);
  return [...large, ...sessions.filter((session) => !isLarge(session))].flatMap((session) => {
    if (remaining <= limit / 2) return [];
    const victims = session.filter((row) => !row.leadsTerminal || row.threads > limit / 4);
    remaining -= threadsOf(victims);
    return victims;
  });
}

export function threadsOf(rows: readonly Usage[]): number {
  return total(rows, (row) => row.threads);
}
