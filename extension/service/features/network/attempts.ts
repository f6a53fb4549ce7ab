import type { Socket } from 'node:net';
import type { HostTotal, NetworkAttempt } from '../../../client/model';

const KEPT_ATTEMPTS = 200;
const KEPT_HOSTS = 1000;

/** What a sandbox has tried to reach. Refusals are kept apart, so that no amount of allowed traffic hides one. */
export class Attempts {
  private readonly allowed: NetworkAttempt[] = [];
  private readonly others: NetworkAttempt[] = [];
  /** The most recent comes last. */
  private readonly hosts = new Map<string, Required<HostTotal>>();
  private readonly open = new Map<Socket, string>();
  /** How many hosts have been dropped from the totals. */
  forgotten = 0;

  /** With the connection that came of it, if one did. */
  add(given: Omit<NetworkAttempt, 'time'>, socket?: Socket): void {
    const attempt = { ...given, time: Date.now() };
    const kept = attempt.outcome === 'allowed' ? this.allowed : this.others;
    if (kept.push(attempt) > KEPT_ATTEMPTS) kept.shift();

    const { target, outcome } = attempt;
    const earlier = this.hosts.get(target);
    const counts = earlier?.counts ?? { allowed: 0, blocked: 0, refused: 0, failed: 0 };
    counts[outcome]++;
    this.hosts.delete(target);
    this.hosts.set(target, {
      target,
      counts,
      bytes: earlier?.bytes ?? { sent: 0, received: 0 },
      latest: attempt,
    });
    if (socket) {
      this.open.set(socket, target);
      socket.once('close', () => this.open.delete(socket) && addBytes(this.hosts.get(target), socket));
    }
    if (this.hosts.size <= KEPT_HOSTS) return;
    this.forgotten++;
    const all = [...this.hosts.values()];
    this.hosts.delete((all.find((total) => !hasRefusals(total)) ?? all[0])?.target ?? '');
  }

  get latest(): NetworkAttempt[] {
    return [...this.others, ...this.allowed].sort((a, b) => a.time - b.time);
  }

  /** Refusals first, and otherwise the most recent. */
  get totals(): HostTotal[] {
    const totals = new Map([...this.hosts].map(([target, total]) => [target, { ...total }]));
    for (const [socket, target] of this.open) addBytes(totals.get(target), socket);
    const recent = [...totals.values()].reverse();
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

function addBytes(total: Required<HostTotal> | undefined, { bytesWritten, bytesRead }: Socket): void {
  if (total)
    total.bytes = { sent: total.bytes.sent + bytesWritten, received: total.bytes.received + bytesRead };
}
