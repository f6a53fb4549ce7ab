// The protocol's numbers and strings, to and from bytes.
import { isUtf8 } from 'node:buffer';
import { violation } from './protocol';

export function u8(value: number | boolean): Buffer {
  const bytes = Buffer.allocUnsafe(1);
  bytes[0] = Number(value);
  return bytes;
}

export function u16(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(2);
  bytes.writeUInt16LE(value);
  return bytes;
}

export function u32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

/** Also serves for `u64`, since no safe integer reaches the top bit. */
export function i64(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeUInt32LE(Math.floor(value) >>> 0);
  bytes.writeInt32LE(Math.floor(value / 2 ** 32), 4);
  return bytes;
}

/** An IPv4 address. */
export function address(dotted: string): Buffer {
  return Buffer.from(dotted.split('.').map(Number));
}

export function str(value: string): Buffer {
  const bytes = Buffer.allocUnsafe(4 + Buffer.byteLength(value));
  bytes.writeUInt32LE(bytes.write(value, 4));
  return bytes;
}

export function list(values: readonly string[]): Buffer {
  return Buffer.concat([u32(values.length), ...values.map(str)]);
}

/** Reads fields in order. Whatever makes no sense throws a violation. */
export class Fields {
  offset = 0;

  constructor(
    private readonly source: Buffer,
    private readonly maxString: number,
    /** What to throw on running out of bytes. */
    private readonly shortage: () => Error = () => violation('a frame is cut short'),
  ) {}

  get remaining(): number {
    return this.source.length - this.offset;
  }

  u8(): number {
    return this.source.readUInt8(this.advance(1));
  }

  u16(): number {
    return this.source.readUInt16LE(this.advance(2));
  }

  u32(): number {
    return this.source.readUInt32LE(this.advance(4));
  }

  i64(): number {
    return this.u32() + this.source.readInt32LE(this.advance(4)) * 2 ** 32;
  }

  size(): number {
    const size = this.i64();
    if (size < 0 || !Number.isSafeInteger(size)) throw violation('a size is out of range');
    return size;
  }

  /** The value that a `u8` is the index of. */
  oneOf<T>(values: readonly T[]): T {
    const index = this.u8();
    if (index >= values.length) throw violation(`a field has the unknown value ${index}`);
    return values[index] as T;
  }

  flag(): boolean {
    return this.oneOf([false, true]);
  }

  bytes(length: number): Buffer {
    return this.source.subarray(this.advance(length), this.offset);
  }

  address(): string {
    return this.bytes(4).join('.');
  }

  str(): string {
    const length = this.u32();
    if (length > this.maxString) throw violation(`a string has ${length} bytes`);
    const text = this.source.toString('utf8', this.advance(length), this.offset);
    if (text.includes('\0')) throw violation('a string holds a NUL');
    return text;
  }

  /** A `str` that the sandbox's disk gave, and whether decoding it lost anything. */
  diskText(): { text: string; isGarbled: boolean } {
    const start = this.offset + 4;
    const text = this.str();
    return { text, isGarbled: text.includes('\ufffd') && !isUtf8(this.source.subarray(start, this.offset)) };
  }

  list(): string[] {
    const values: string[] = [];
    for (let count = this.u32(); count > 0; count--) values.push(this.str());
    return values;
  }

  private advance(length: number): number {
    if (length > this.remaining) throw this.shortage();
    this.offset += length;
    return this.offset - length;
  }
}
