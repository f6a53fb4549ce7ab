import { promisify } from 'node:util';
import { deflate, gzipSync } from 'node:zlib';
import { type Framebuffer, PIXEL_BYTES, type Rectangle } from './rfb/framebuffer';
import { u32 } from './rfb/messages';

const SIGNATURE = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1');
/** Eight bits for each of red, green and blue, not interlaced. */
const FORMAT = [8, 2, 0, 0, 0];

/** Copies the pixels at once, and packs them off the service's thread, where the PNG libraries work on it. */
export async function encodePng(screen: Framebuffer, area: Rectangle, level: number): Promise<Buffer> {
  // Each row starts with its filter, and 0 is none.
  const rowBytes = 1 + area.width * PIXEL_BYTES;
  const rows = Buffer.alloc(rowBytes * area.height);
  for (let row = 0; row < area.height; row++) screen.row(area, row).copy(rows, row * rowBytes + 1);
  return Buffer.concat([
    SIGNATURE,
    ...chunk('IHDR', Buffer.concat([u32(area.width), u32(area.height), Buffer.from(FORMAT)])),
    ...chunk('IDAT', await promisify(deflate)(rows, { level, chunkSize: 256 * 1024 })),
    ...chunk('IEND', Buffer.alloc(0)),
  ]);
}

function chunk(type: string, data: Buffer): Buffer[] {
  const body = Buffer.concat([Buffer.from(type), data]);
  return [u32(data.length), body, u32(crc32(body))];
}

/** zlib has this only from Node 20.15 on. A gzip stream ends with it, and with the length. */
function crc32(data: Buffer): number {
  return gzipSync(data, { level: 0 }).subarray(-8).readUInt32LE();
}
