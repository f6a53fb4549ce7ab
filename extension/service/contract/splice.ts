import type { Duplex } from 'node:stream';

/** Joins two connections. Each half ends by itself, and a break on one side ends both. */
export function splice(one: Duplex, other: Duplex, onTraffic: () => void): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.on('error', () => to.destroy());
    from.on('close', () => (from.readableEnded && from.writableFinished ? to.resume() : to.destroy()));
    from.pipe(to);
    from.on('data', onTraffic);
  }
  if (one.destroyed || other.destroyed) for (const side of [one, other]) side.destroy();
}
