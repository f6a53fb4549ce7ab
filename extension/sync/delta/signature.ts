// What is remembered of a large file, so that its next version can be told as blocks of this one and new bytes.
import { createHash } from 'node:crypto';

/** Smaller blocks send less around each change, and take more to remember: this is 2 MB for each GB. */
export const BLOCK_BYTES = 16 * 1024;
/** A block that has shifted is searched for by a rolling hash of its first bytes: its anchor. */
const ANCHOR_BYTES = 256;
const MULTIPLIER = 0x0100_0193;
const LEAVING = Array.from({ length: ANCHOR_BYTES }).reduce<number>(
  (power) => Math.imul(power, MULTIPLIER),
  1,
);

const DIGEST_BYTES = 32;
const RECORD_BYTES = DIGEST_BYTES + 4;

export function digestAt(bytes: Buffer, start: number): Buffer {
  return createHash('sha256')
    .update(bytes.subarray(start, start + BLOCK_BYTES))
    .digest();
}

export function anchorAt(bytes: Buffer, start: number): number {
  let anchor = 0;
  for (let at = start; at < start + ANCHOR_BYTES; at++)
    anchor = (Math.imul(anchor, MULTIPLIER) + (bytes[at] ?? 0)) | 0;
  return anchor;
}

/** From the anchor at `start` to the one a byte further on. */
export function rolled(anchor: number, bytes: Buffer, start: number): number {
  const leaving = bytes[start] ?? 0;
  const entering = bytes[start + ANCHOR_BYTES] ?? 0;
  return (Math.imul(anchor, MULTIPLIER) + entering - Math.imul(leaving, LEAVING)) | 0;
}

/** For each whole block of a file, its SHA-256 and its anchor. */
export class Signature {
  readonly blocks: number;

  constructor(readonly bytes: Buffer) {
    this.blocks = Math.floor(bytes.length / RECORD_BYTES);
  }

  /** To be filled by `signing`. */
  static blank(fileSize: number): Signature {
    return new Signature(Buffer.alloc(Math.floor(fileSize / BLOCK_BYTES) * RECORD_BYTES));
  }

  digestOf(block: number): Buffer {
    return this.bytes.subarray(block * RECORD_BYTES, block * RECORD_BYTES + DIGEST_BYTES);
  }

  anchorOf(block: number): number {
    return this.bytes.readInt32LE(block * RECORD_BYTES + DIGEST_BYTES);
  }

  /** Passes the content on. Each block has been signed by the time that its last byte comes. */
  async *signing(content: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let rest: Buffer = Buffer.alloc(0);
    let block = 0;
    for await (const chunk of content) {
      const bytes = joined(rest, chunk);
      let at = 0;
      for (; at + BLOCK_BYTES <= bytes.length; at += BLOCK_BYTES, block++) {
        digestAt(bytes, at).copy(this.bytes, block * RECORD_BYTES);
        this.bytes.writeInt32LE(anchorAt(bytes, at), block * RECORD_BYTES + DIGEST_BYTES);
      }
      rest = bytes.subarray(at);
      yield chunk;
    }
  }
}

export function joined(first: Buffer, second: Uint8Array): Buffer {
  if (first.length > 0) return Buffer.concat([first, second]);
  return Buffer.from(second.buffer, second.byteOffset, second.length);
}
