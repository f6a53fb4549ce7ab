import { readFileSync } from 'node:fs';
import { crc32, inflateSync } from 'node:zlib';
import { expect } from 'vitest';

export const NOTEPAD = readFileSync(new URL('notepad.tcl', import.meta.url), 'utf8');
export const [BLACK, BLUE, GREEN, WHITE] = ['000000', '0000ff', '00ff00', 'ffffff'];

/** Reads a PNG of the plain kind that Sandpiper makes. The browser test has Chromium read them too. */
export function readPng(bytes: Uint8Array) {
  const png = Buffer.from(bytes);
  expect(png.toString('latin1', 0, 8)).toBe('\x89PNG\r\n\x1a\n');
  const chunks: Record<string, Buffer> = {};
  for (let at = 8; at < png.length;) {
    const end = at + 8 + png.readUInt32BE(at);
    expect(png.readUInt32BE(end)).toBe(crc32(png.subarray(at + 4, end)));
    chunks[png.toString('latin1', at + 4, at + 8)] = png.subarray(at + 8, end);
    at = end + 4;
  }
  const [width, height] = [chunks.IHDR.readUInt32BE(0), chunks.IHDR.readUInt32BE(4)];
  const rows = inflateSync(chunks.IDAT);
  expect(rows.length).toBe(height * (1 + 3 * width));
  const colorAt = (x: number, y: number) => {
    const start = y * (1 + 3 * width) + 1 + 3 * x;
    return rows.toString('hex', start, start + 3);
  };
  const rowAt = (y: number) => Array.from({ length: width }, (_, x) => colorAt(x, y));
  return { width, height, colorAt, rowAt };
}
