import type { Readable } from 'node:stream';
import { SandpiperError } from '../../../../sandbox/errors';

/** `what` completes "The sandbox's screen sent …". */
export function nonsense(what: string): SandpiperError {
  return new SandpiperError('damaged', `The sandbox's screen sent ${what}, and was cut off.`);
}

export class EndOfStream extends Error {}

/** Takes exact numbers of bytes from a stream. It reads no further ahead, so a flood waits in the sandbox. */
export class Reader {
  private readonly chunks: AsyncIterator<Buffer, undefined>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(stream: Readable) {
    this.chunks = stream[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  }

  /** The caller has bounded `length`. */
  async take(length: number): Promise<Buffer> {
    if (length <= this.rest.length) return this.upTo(length);
    const whole = Buffer.allocUnsafe(length);
    for (let at = 0; at < length;) at += (await this.upTo(length - at)).copy(whole, at);
    return whole;
  }

  async skip(length: number): Promise<void> {
    for (let left = length; left > 0;) left -= (await this.upTo(left)).length;
  }

  async u8(): Promise<number> {
    return (await this.take(1)).readUInt8();
  }

  async u32(): Promise<number> {
    return (await this.take(4)).readUInt32BE();
  }

  private async upTo(length: number): Promise<Buffer> {
    if (this.rest.length === 0 && length > 0) {
      const { value } = await this.chunks.next();
      if (!value) throw new EndOfStream();
      this.rest = value;
    }
    const part = this.rest.subarray(0, length);
    this.rest = this.rest.subarray(length);
    return part;
  }
}
