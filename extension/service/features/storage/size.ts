/** A result stands for this many times as long as it took, so that measuring stays a small part of the work. */
const REUSE_FACTOR = 20;

/** The latest measurement of something that may be slow to measure. */
export class Size {
  bytes: number | undefined;
  private measuring?: Promise<void>;
  private goodUntil = 0;

  constructor(private readonly measure: () => Promise<number | undefined>) {}

  /** Never rejects: what cannot be measured has no size. */
  async update(): Promise<void> {
    if (performance.now() < this.goodUntil) return;
    await (this.measuring ??= this.take().finally(() => (this.measuring = undefined)));
  }

  private async take(): Promise<void> {
    const startedAt = performance.now();
    this.bytes = await this.measure().catch(() => undefined);
    const now = performance.now();
    this.goodUntil = now + (now - startedAt) * REUSE_FACTOR;
  }
}
