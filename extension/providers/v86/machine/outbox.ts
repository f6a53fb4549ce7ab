import { PART_BYTES } from './protocol';

/** More batches on their way hide more of a slow wire's delay; fewer make each one larger. */
const MAX_IN_FLIGHT = 4;

/** Sends items in order: at once while the wire keeps up, and in growing batches when it does not. */
export class Outbox<Item> {
  readonly #waiting: { item: Item; bytes: number }[] = [];
  readonly #inFlight = new Set<Promise<void>>();
  #backlog = 0;

  constructor(private readonly send: (batch: Item[]) => Promise<void>) {}

  /** Bytes that the other end has not confirmed. */
  get backlog(): number {
    return this.#backlog;
  }

  push(item: Item, bytes: number): void {
    this.#waiting.push({ item, bytes });
    this.#backlog += bytes;
    if (this.#waiting.length === 1) queueMicrotask(() => this.#sendWhile(MAX_IN_FLIGHT));
  }

  /** Whatever is sent on the same wire after this arrives after every item so far. */
  sendAll(): void {
    this.#sendWhile(Infinity);
  }

  /** Returns once every item so far is confirmed, or the wire has closed. */
  async drain(): Promise<void> {
    this.sendAll();
    await Promise.all(this.#inFlight);
  }

  #sendWhile(limit: number): void {
    while (this.#waiting.length > 0 && this.#inFlight.size < limit) {
      let total = 0;
      const last = this.#waiting.findIndex(({ bytes }) => (total += bytes) >= PART_BYTES);
      const batch = this.#waiting.splice(0, last < 0 ? Infinity : last + 1);
      const confirmed = () => {
        this.#inFlight.delete(sent);
        this.#backlog -= total;
        this.#sendWhile(MAX_IN_FLIGHT);
      };
      // A call fails only when the wire has closed, which its owner hears of by itself.
      const sent: Promise<void> = this.send(batch.map(({ item }) => item)).then(confirmed, confirmed);
      this.#inFlight.add(sent);
    }
  }
}

export function concatenate(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}
