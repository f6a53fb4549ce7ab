import type { HostTotal } from '../../../client/model';
import type { ReportedHost } from '../../../sandbox/report';

const MOST_HOSTS = 1000;

/** Adds what this service has counted to what an earlier one had. Refused hosts come first. */
export function addHosts(earlier: readonly ReportedHost[], totals: readonly HostTotal[]) {
  const hosts = new Map(earlier.map((one) => [one.host, one]));
  for (const { target: host, counts, bytes, latest } of totals) {
    const before = hosts.get(host);
    hosts.set(host, {
      host,
      allowed: (before?.allowed ?? 0) + counts.allowed,
      refused: (before?.refused ?? 0) + counts.blocked + counts.refused,
      failed: (before?.failed ?? 0) + counts.failed,
      sentBytes: (before?.sentBytes ?? 0) + (bytes?.sent ?? 0),
      receivedBytes: (before?.receivedBytes ?? 0) + (bytes?.received ?? 0),
      allowWith: latest.allowWith,
    });
  }
  const all = [...hosts.values()].sort(
    (a, b) =>
      Number(b.refused > 0) - Number(a.refused > 0) ||
      b.sentBytes - a.sentBytes ||
      (a.host < b.host ? -1 : 1),
  );
  return { items: all.slice(0, MOST_HOSTS), omitted: Math.max(0, all.length - MOST_HOSTS) };
}
