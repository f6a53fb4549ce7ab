// Applies the server's updates to our copy of the screen.
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { SCREEN_LIMITS } from '../../../../client/screen';
import { enclosing, Framebuffer, PIXEL_BYTES, type Rectangle } from './framebuffer';
import { ENCODING } from './messages';
import { nonsense, type Reader } from './reader';
import { ZrleDecoder } from './zrle';

/** A few bytes can paint a whole screen, so an update's size says nothing of its cost. */
const MOST_PIXELS = 3 * SCREEN_LIMITS.side ** 2;
const RAW_PIXEL_BYTES = 4;
const LAYOUT_BYTES = 16;

export interface Update {
  /** It told the screen's size, in which case the pixels follow in the next. */
  isLayout: boolean;
  changed: Rectangle | undefined;
}

export class UpdateDecoder {
  private readonly zrle = new ZrleDecoder();

  constructor(public screen: Framebuffer) {}

  /** Reads a FramebufferUpdate message, after its type. */
  async receive(reader: Reader): Promise<Update> {
    const update: Update = { isLayout: false, changed: undefined };
    let pixels = 0;
    for (let left = (await reader.take(3)).readUInt16BE(1); left > 0; left--) {
      const header = await reader.take(12);
      const field = (index: number) => header.readUInt16BE(2 * index);
      const area = { x: field(0), y: field(1), width: field(2), height: field(3) };
      const encoding = header.readInt32BE(8);
      if (encoding === ENCODING.layout) await reader.skip(3 + (await reader.u8()) * LAYOUT_BYTES);
      if (encoding === ENCODING.layout || encoding === ENCODING.size) {
        if (area.width !== this.screen.width || area.height !== this.screen.height)
          this.screen = new Framebuffer(area.width, area.height);
        Object.assign(update, { isLayout: true, changed: undefined });
      } else if (encoding === ENCODING.lights) await reader.skip(1);
      else {
        this.screen.check(area);
        await this.paint(reader, area, encoding);
        if (area.width * area.height > 0) update.changed = enclosing(update.changed, area);
      }
      if ((pixels += (area.width || 1) * area.height) > MOST_PIXELS)
        throw nonsense('an update that paints it over and over');
      await yieldToOthers();
    }
    return update;
  }

  dispose(): void {
    this.zrle.dispose();
  }

  private async paint(reader: Reader, area: Rectangle, encoding: number): Promise<void> {
    const { screen } = this;
    if (encoding === ENCODING.zrle) return this.zrle.decode(reader, area, screen);
    if (encoding === ENCODING.copy) {
      const source = await reader.take(4);
      const from = { ...area, x: source.readUInt16BE(0), y: source.readUInt16BE(2) };
      screen.check(from);
      return screen.copy(from, area);
    }
    if (encoding !== ENCODING.raw) throw nonsense(`an encoding that was not asked for (${encoding})`);
    for (let index = 0; index < area.height; index++) {
      const [given, row] = [await reader.take(area.width * RAW_PIXEL_BYTES), screen.row(area, index)];
      for (let x = 0; x < area.width; x++)
        row.writeUIntLE(given.readUIntLE(x * RAW_PIXEL_BYTES, PIXEL_BYTES), x * PIXEL_BYTES, PIXEL_BYTES);
    }
  }
}
