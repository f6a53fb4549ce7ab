import path from 'node:path';
import pLimit from 'p-limit';
import { writeStored } from '../../sandbox/stored';
import { RECORD_FILE, RECORD_FORMAT, type RecordChange, type SandboxRecord } from '../contract/record';

/** A sandbox's stored record. */
export class RecordStore {
  private readonly queue = pLimit(1);
  private closed = false;

  constructor(
    private readonly folder: string,
    private record: SandboxRecord,
  ) {}

  get current(): Readonly<SandboxRecord> {
    return this.record;
  }

  /** `change` sees every earlier change. The record in memory changes only once the stored one has. */
  update(change: RecordChange): Promise<void> {
    return this.queue(async () => {
      if (this.closed) return;
      const record = { ...this.record, ...change(this.record) };
      await writeStored(path.join(this.folder, RECORD_FILE), RECORD_FORMAT, record);
      this.record = record;
    });
  }

  /** Waits for the changes so far. Later ones are dropped. */
  async close(): Promise<void> {
    await this.queue(() => (this.closed = true));
  }
}
