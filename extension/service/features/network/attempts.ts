import type { HostTotal, NetworkAttempt } from '../../../client/model';

const KEPT_ATTEMPTS = 200;
const KEPT_HOSTS = 1000;

/** What a sandbox has tried to reach. Refusals are kept apart, so that no amount of allowed traffic hides one. */
export class Attempts {
  private readonly allowed: NetworkAttempt[] = [];
  private readonly others: NetworkAttempt[] = [];
  /** The most recent comes last. */
  private readonly hosts = new Map<string, HostTotal>();

  add(given: Omit<NetworkAttempt, 'time'>): void {
    const attempt = { ...given, time: Date.now() };
    const kept = attempt.outcome === 'allowed' ? this.allowed : this.others;
    if (kept.push(attempt) > KEPT_ATTEMPTS) kept.shift();

    const { target, outcome } = attempt;
    const earlier = this.hosts.get(target);
    const counts = earlier?.counts ?? { allowed: 0, blocked: 0, refused: 0, failed: 0 };
    counts[outcome]++;
    this.hosts.delete(target);
    this.hosts.set(target, { target, counts, latest: attempt });
    if (this.hosts.size <= KEPT_HOSTS) return;
    const all = [...this.hosts.values()];
    this.hosts.delete((all.find((total) => !hasRefusals(total)) ?? all[0])?.target ?? '');
  }

  get latest(): NetworkAttempt[] {
    return [...this.others, ...this.allowed].sort((a, b) => a.time - b.time);
  }

  /** Refusals first, and otherwise the most recent. */
  get totals(): HostTotal[] {
    const recent = [...this.hosts.values()].reverse();
    return [...recent.filter(hasRefusals), ...recent.filter((total) => !hasRefusals(total))];
  }

  /** The last of each target's attempts since then that did not get through. */
  stoppedSince(time: number): NetworkAttempt[] {
    const recent = this.others.filter((attempt) => attempt.time >= time);
    return [...new Map(recent.map((attempt) => [attempt.target, attempt])).values()];
  }
}

function hasRefusals({ counts }: HostTotal): boolean {
  return counts.blocked + counts.refused > 0;
}
