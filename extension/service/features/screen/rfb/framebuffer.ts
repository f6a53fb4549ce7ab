import { SCREEN_LIMITS } from '../../../../client/screen';
import { nonsense } from './reader';

export interface Rectangle {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** Red, green and blue, which is how both ZRLE and PNG have them. */
export const PIXEL_BYTES = 3;

/** Our copy of the screen. */
export class Framebuffer {
  readonly pixels: Buffer;

  constructor(
    readonly width: number,
    readonly height: number,
  ) {
    if (Math.min(width, height) < 1 || Math.max(width, height) > SCREEN_LIMITS.side)
      throw nonsense(`a size of ${width}x${height}, where a side may be 1 to ${SCREEN_LIMITS.side}`);
    this.pixels = Buffer.alloc(width * height * PIXEL_BYTES);
  }

  get whole(): Rectangle {
    return { x: 0, y: 0, width: this.width, height: this.height };
  }

  check({ x, y, width, height }: Rectangle): void {
    if (x + width > this.width || y + height > this.height) throw nonsense('a rectangle that is not on it');
  }

  /** One row of the area, in place. */
  row({ x, y, width }: Rectangle, index: number): Buffer {
    const start = ((y + index) * this.width + x) * PIXEL_BYTES;
    return this.pixels.subarray(start, start + width * PIXEL_BYTES);
  }

  put(area: Rectangle, pixels: Buffer): void {
    const length = area.width * PIXEL_BYTES;
    for (let row = 0; row < area.height; row++) pixels.copy(this.row(area, row), 0, row * length);
  }

  /** The two may overlap. */
  copy(from: Rectangle, to: Rectangle): void {
    for (let step = 0; step < to.height; step++) {
      const row = from.y < to.y ? to.height - 1 - step : step;
      this.row(from, row).copy(this.row(to, row));
    }
  }
}

export function enclosing(one: Rectangle | undefined, other: Rectangle): Rectangle {
  if (!one) return other;
  const [x, y] = [Math.min(one.x, other.x), Math.min(one.y, other.y)];
  const width = Math.max(one.x + one.width, other.x + other.width) - x;
  return { x, y, width, height: Math.max(one.y + one.height, other.y + other.height) - y };
}
