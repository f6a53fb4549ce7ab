// ZRLE (RFC 6143, 7.7.6): tiles of palettes and runs, in one zlib stream that lasts as long as the connection.
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { createInflate } from 'node:zlib';
import { type Framebuffer, PIXEL_BYTES, type Rectangle } from './framebuffer';
import { nonsense, type Reader } from './reader';

const TILE = 64;
const MOST_PALETTE_BYTES = 127 * PIXEL_BYTES;
const RUNS = 128;

export class ZrleDecoder {
  private readonly inflater = createInflate({ chunkSize: 256 * 1024 }).on('error', () => undefined);
  private readonly tile = Buffer.alloc(TILE * TILE * PIXEL_BYTES);

  async decode(reader: Reader, area: Rectangle, screen: Framebuffer): Promise<void> {
    const tiles = Math.ceil(area.width / TILE) * Math.ceil(area.height / TILE);
    // At worst each tile has a whole palette, and each pixel is a run of its own.
    const most = tiles * (1 + MOST_PALETTE_BYTES) + area.width * area.height * (PIXEL_BYTES + 1);
    const length = await reader.u32();
    if (length > most * 1.1 + 1024) throw nonsense('more data than its rectangle can hold');
    const data = new Cursor(await this.inflate(await reader.take(length), most));
    for (let y = 0; y < area.height; y += TILE) {
      if (y > 0) await yieldToOthers();
      for (let x = 0; x < area.width; x += TILE) {
        const [width, height] = [Math.min(TILE, area.width - x), Math.min(TILE, area.height - y)];
        screen.put({ x: area.x + x, y: area.y + y, width, height }, this.decodeTile(data, width, height));
      }
    }
  }

  dispose(): void {
    this.inflater.destroy();
  }

  private async inflate(packed: Buffer, most: number): Promise<Buffer> {
    const { inflater } = this;
    const parts: Buffer[] = [];
    let size = 0;
    await new Promise<void>((resolve, reject) => {
      const fail = () => reject(nonsense('a picture that cannot be unpacked'));
      const drain = () => {
        for (let part; (part = inflater.read() as Buffer | null);) {
          if ((size += part.length) > most) {
            reject(nonsense('more data than its rectangle can hold'));
            return void inflater.destroy();
          }
          parts.push(part);
        }
      };
      inflater.on('readable', drain).on('close', fail);
      inflater.write(packed, (error) => {
        if (error) return fail();
        drain();
        inflater.off('readable', drain).off('close', fail);
        resolve();
      });
    });
    return Buffer.concat(parts);
  }

  private decodeTile(data: Cursor, width: number, height: number): Buffer {
    const { tile } = this;
    const [kind, pixels] = [data.byte(), width * height];
    if (kind === 0) return data.bytes(pixels * PIXEL_BYTES);
    if ((kind > 16 && kind < RUNS) || kind === RUNS + 1) throw nonsense('a tile of an unknown kind');
    const palette = Array.from({ length: kind % RUNS }, () => data.color());
    let done = 0;
    const paint = (color: number | undefined, run: number) => {
      if (color === undefined || done + run > pixels) throw nonsense('a tile that makes no sense');
      for (let at = done * PIXEL_BYTES, end = (done += run) * PIXEL_BYTES; at < end;) {
        tile[at++] = color;
        tile[at++] = color >> 8;
        tile[at++] = color >> 16;
      }
    };

    if (kind === 1) paint(palette[0], pixels);
    else if (kind === RUNS) while (done < pixels) paint(data.color(), data.run());
    else if (kind > RUNS) {
      while (done < pixels) {
        const index = data.byte();
        paint(palette[index % RUNS], index < RUNS ? 1 : data.run());
      }
    } else {
      const bits = kind === 2 ? 1 : kind <= 4 ? 2 : 4;
      for (let row = 0; row < height; row++) {
        for (let bit = 0, byte = 0; bit < width * bits; bit += bits) {
          if (bit % 8 === 0) byte = data.byte();
          paint(palette[(byte >> (8 - bits - (bit % 8))) & ((1 << bits) - 1)], 1);
        }
      }
    }
    return tile;
  }
}

class Cursor {
  private at = 0;

  constructor(private readonly data: Buffer) {}

  bytes(length: number): Buffer {
    return this.data.subarray(this.advance(length), this.at);
  }

  byte(): number {
    return this.data.readUInt8(this.advance(1));
  }

  color(): number {
    return this.data.readUIntLE(this.advance(PIXEL_BYTES), PIXEL_BYTES);
  }

  run(): number {
    let length = 1;
    for (let part = 255; part === 255 && length <= TILE * TILE; length += part) part = this.byte();
    return length;
  }

  private advance(length: number): number {
    if ((this.at += length) > this.data.length) throw nonsense('a picture that ends early');
    return this.at - length;
  }
}
