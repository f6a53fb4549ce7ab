import type { Duplex } from 'node:stream';
import { ByteQueue } from './byte-queue';
import { Fields } from './fields';
import { violation } from './protocol';

const HEADER_BYTES = 9;

export interface Frame {
  type: number;
  channel: number;
  fields: Fields;
}

export interface WireEnd {
  maxPayload: number;
  maxString: number;
  /** Must read every field. What it throws goes to `fail`. */
  receive(frame: Frame): void;
  fail(error: unknown): void;
}

/** Frames over a byte stream, for either end. It never stops reading: credit is what paces a sender. */
export class Wire {
  private readonly received = new ByteQueue();
  private draining: Promise<void> | undefined;

  constructor(
    private readonly stream: Duplex,
    private readonly end: WireEnd,
  ) {
    stream.on('data', (bytes: Uint8Array) => {
      try {
        this.received.append(bytes);
        while (!stream.destroyed && this.deliverFrame());
      } catch (error) {
        end.fail(error);
      }
    });
  }

  send(type: number, channel: number, ...fields: Uint8Array[]): void {
    if (!this.stream.writable) return;
    const frame = Buffer.concat([Buffer.allocUnsafe(HEADER_BYTES), ...fields]);
    frame.writeUInt32LE(frame.length - HEADER_BYTES, 0);
    frame.writeUInt32LE(channel, 4);
    frame.writeUInt8(type, 8);
    this.stream.write(frame);
  }

  /** Defined while the stream's buffer is full, and settles when it no longer is. */
  congestion(): Promise<void> | undefined {
    if (!this.stream.writableNeedDrain) return undefined;
    return (this.draining ??= new Promise((resolve) => {
      const settle = () => {
        this.stream.off('drain', settle).off('close', settle);
        this.draining = undefined;
        resolve();
      };
      this.stream.on('drain', settle).on('close', settle);
    }));
  }

  private deliverFrame(): boolean {
    if (this.received.length < HEADER_BYTES) return false;
    const length = this.received.peek().readUInt32LE(0);
    if (length > this.end.maxPayload) throw violation(`a frame has ${length} bytes`);
    if (this.received.length < HEADER_BYTES + length) return false;
    const frame = this.received.take(HEADER_BYTES + length);
    const fields = new Fields(frame.subarray(HEADER_BYTES), this.end.maxString);
    this.end.receive({ channel: frame.readUInt32LE(4), type: frame.readUInt8(8), fields });
    if (fields.remaining > 0) throw violation('a frame has bytes left over');
    return true;
  }
}
