/** A queue that is in steady use gets buffers of this size, since making one costs more than filling it. */
const SLAB_BYTES = 128 * 1024;

/** Holds one buffer, so its memory follows its length however the bytes were cut up. */
export class ByteQueue {
  private buffer: Buffer = Buffer.alloc(0);
  private start = 0;
  private end = 0;

  get length(): number {
    return this.end - this.start;
  }

  append(bytes: Uint8Array): void {
    if (this.end + bytes.length > this.buffer.length) {
      const needed = this.length + Math.max(this.length, bytes.length);
      const grown = Buffer.allocUnsafe(Math.max(needed, Math.min(2 * this.buffer.length, SLAB_BYTES)));
      this.end = this.buffer.copy(grown, 0, this.start, this.end);
      this.start = 0;
      this.buffer = grown;
    }
    this.buffer.set(bytes, this.end);
    this.end += bytes.length;
  }

  /** Like `append`, for bytes that nobody will change. That often saves copying them. */
  adopt(bytes: Uint8Array): void {
    if (this.length > 0) return this.append(bytes);
    this.buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.start = 0;
    this.end = bytes.length;
  }

  peek(): Buffer {
    return this.buffer.subarray(this.start, this.end);
  }

  /** Up to `limit` bytes, which are never overwritten. */
  take(limit = Infinity): Buffer {
    const taken = this.buffer.subarray(this.start, Math.min(this.start + limit, this.end));
    this.start += taken.length;
    return taken;
  }
}
