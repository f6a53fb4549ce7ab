import { ByteQueue } from './byte-queue';
import { Fields } from './fields';
import type { Inflow } from './flow';

/** Reads records from a stream, wherever its frames happen to cut them. */
export class RecordReader {
  private readonly queue = new ByteQueue();
  private readonly incomplete = new Error('The record has not arrived in full.');

  constructor(
    private readonly inflow: Inflow,
    private readonly maxString: number,
    /** Why the stream ended within a record. */
    private readonly truncation: () => Promise<Error>,
  ) {}

  /** Waits for the start of another record, or for the end. */
  async hasMore(): Promise<boolean> {
    return this.queue.length > 0 || this.fill();
  }

  /** `parse` runs again when it was short of bytes, so it must only read. */
  async next<T>(parse: (fields: Fields) => T): Promise<T> {
    for (;;) {
      const fields = new Fields(this.queue.peek(), this.maxString, () => this.incomplete);
      try {
        const record = parse(fields);
        this.queue.take(fields.offset);
        return record;
      } catch (error) {
        if (error !== this.incomplete) throw error;
      }
      if (!(await this.fill())) throw await this.truncation();
    }
  }

  /** Like `next`, for up to `limit` records. Fewer mean that `parse` met the end of the list, and gave none. */
  async list<T>(parse: (fields: Fields) => T | undefined, limit: number): Promise<T[]> {
    const records: T[] = [];
    for (;;) {
      const fields = new Fields(this.queue.peek(), this.maxString, () => this.incomplete);
      let parsed = 0;
      try {
        while (records.length < limit) {
          const record = parse(fields);
          parsed = fields.offset;
          if (record === undefined) break;
          records.push(record);
        }
        return records;
      } catch (error) {
        if (error !== this.incomplete) throw error;
      } finally {
        this.queue.take(parsed);
      }
      if (!(await this.fill())) throw await this.truncation();
    }
  }

  /** At least one byte, and at most `limit`. */
  async some(limit: number): Promise<Buffer> {
    if (!(await this.hasMore())) throw await this.truncation();
    return this.queue.take(limit);
  }

  private async fill(): Promise<boolean> {
    const bytes = await this.inflow.read();
    if (bytes) this.queue.adopt(bytes);
    return bytes !== undefined;
  }
}
