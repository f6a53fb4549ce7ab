import { pack, unpack } from 'msgpackr';
import { readAt, withFile } from './file-io';
import type { Write } from './machine/protocol';
import type { Store } from './machine/relayed-drive';
import type { Extent } from './saved-memory';

const LENGTH_BYTES = 4;

/** A blank disk and the few writes that format it, in memory. */
export class NewDisk implements Store {
  constructor(readonly writes: Write[] = []) {}

  /** From the start of a stretch whose checksum was found right. */
  static read({ file, start, bytes }: Extent): Promise<{ disk: NewDisk; rest: Extent }> {
    return withFile(file, 'r', async (handle) => {
      const length = (await readAt(handle, start, LENGTH_BYTES)).readUInt32LE();
      const disk = new NewDisk(unpack(await readAt(handle, start + LENGTH_BYTES, length)) as Write[]);
      const taken = LENGTH_BYTES + length;
      return { disk, rest: { file, start: start + taken, bytes: bytes - taken } };
    });
  }

  toBytes(): Buffer {
    const stored = Buffer.concat([Buffer.alloc(LENGTH_BYTES), pack(this.writes)]);
    stored.writeUInt32LE(stored.length - LENGTH_BYTES);
    return stored;
  }

  async read(start: number, length: number): Promise<Uint8Array> {
    const result = new Uint8Array(length);
    for (const { offset, bytes } of this.writes) {
      const from = Math.max(start, offset);
      const to = Math.min(start + length, offset + bytes.length);
      if (from < to) result.set(bytes.subarray(from - offset, to - offset), from - start);
    }
    return result;
  }

  async write(writes: Write[]): Promise<void> {
    this.writes.push(...writes);
  }

  async flush(): Promise<void> {}

  async release(): Promise<void> {}
}
