/** Copies what it is given into one buffer, so its memory follows its length however the bytes were cut up. */
export class ByteQueue {
  private buffer = Buffer.alloc(0);
  private start = 0;
  private end = 0;

  get length(): number {
    return this.end - this.start;
  }

  append(bytes: Uint8Array): void {
    if (this.end + bytes.length > this.buffer.length) {
      const grown = Buffer.allocUnsafe(this.length + Math.max(this.length, bytes.length));
      this.end = this.buffer.copy(grown, 0, this.start, this.end);
      this.start = 0;
      this.buffer = grown;
    }
    this.buffer.set(bytes, this.end);
    this.end += bytes.length;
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
