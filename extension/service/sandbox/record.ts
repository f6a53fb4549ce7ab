import path from 'node:path';
import pLimit from 'p-limit';
import { isDiskFull } from '../../sandbox/errors';
import { writeStored } from '../../sandbox/stored';
import { RECORD_FILE, RECORD_FORMAT, type RecordChange, type SandboxRecord } from '../contract/record';

export interface UpdateOptions {
  evenIfFull?: boolean;
}

/**
 * For the steps of a destroy, which is how a full disk is mended: the change is then made in memory alone.
 * After a crash the older record still names the sandbox, so it is not forgotten.
 */
export const EVEN_IF_FULL: UpdateOptions = { evenIfFull: true };

/** A sandbox's stored record. */
export class RecordStore {
  private readonly queue = pLimit(1);
  private closed = false;
  private unsaved = false;

  constructor(
    private readonly folder: string,
    private record: SandboxRecord,
  ) {}

  get current(): Readonly<SandboxRecord> {
    return this.record;
  }

  /** `change` sees every earlier change. The record in memory changes only once the stored one has. */
  update(change: RecordChange, { evenIfFull = false }: UpdateOptions = {}): Promise<void> {
    return this.queue(async () => {
      if (this.closed) return;
      const record = { ...this.record, ...change(this.record) };
      try {
        await writeStored(path.join(this.folder, RECORD_FILE), RECORD_FORMAT, record);
        this.unsaved = false;
      } catch (error) {
        if (!evenIfFull || !isDiskFull(error)) throw error;
        this.unsaved = true;
      }
      this.record = record;
    });
  }

  /** Tries again to store what a full disk had kept in memory. */
  async flush(): Promise<void> {
    if (this.unsaved) await this.update(() => ({}), EVEN_IF_FULL);
  }

  /** Waits for the changes so far. Later ones are dropped. */
  async close(): Promise<void> {
    await this.flush().catch(() => undefined);
    await this.queue(() => (this.closed = true));
  }
}
