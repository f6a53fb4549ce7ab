const FIRST_MS = 250;
const LONGEST_MS = 30_000;

/** Paces reconnecting: a session that keeps dropping as soon as it opens is retried ever more slowly. */
export class Backoff {
  private timer?: NodeJS.Timeout;
  private waitMs = FIRST_MS;

  /** Whether a session that lasted this long may be opened again without waiting. */
  allowsAtOnce(lastedMs: number): boolean {
    if (lastedMs <= LONGEST_MS && this.waitMs !== FIRST_MS) return false;
    this.waitMs = 2 * FIRST_MS;
    return true;
  }

  later(retry: () => void): void {
    this.cancel();
    this.timer = setTimeout(retry, this.waitMs).unref();
    this.waitMs = Math.min(2 * this.waitMs, LONGEST_MS);
  }

  cancel(): void {
    clearTimeout(this.timer);
  }
}
