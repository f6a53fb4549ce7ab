// What a client sends in RFB (RFC 6143), with TigerVNC's extensions: fences, resizing and a UTF-8 clipboard.
import type { ScreenSize } from '../../../../client/screen';
import type { Rectangle } from './framebuffer';

export const ENCODING = {
  zrle: 16,
  copy: 1,
  raw: 0,
  size: -223,
  // To a client without this, the server types a capital by turning Caps Lock on, and leaves it on.
  lights: -261,
  layout: -308,
  fence: -312,
  clipboard: 0xc0a1e5ce | 0,
};

export const FENCE = { blockBefore: 1, blockAfter: 2, request: 1 << 31 };

const u8 = (...values: number[]) => Buffer.from(values);
const u16 = (...values: number[]) => u8(...values.flatMap((value) => [value >> 8, value]));
export const u32 = (...values: number[]) => u16(...values.flatMap((value) => [value >> 16, value]));
const join = (...parts: Buffer[]) => Buffer.concat(parts);

/** Four bytes a pixel: red, green, blue and one unused. */
export const setPixelFormat = () =>
  join(u8(0, 0, 0, 0), u8(32, 24, 0, 1), u16(255, 255, 255), u8(0, 8, 16, 0, 0, 0));

export const setEncodings = () =>
  join(u8(2, 0), u16(Object.keys(ENCODING).length), u32(...Object.values(ENCODING)));

export const requestUpdate = ({ x, y, width, height }: Rectangle, onlyChanges: boolean) =>
  join(u8(3, Number(onlyChanges)), u16(x, y, width, height));

export const key = (keysym: number, down: boolean) => join(u8(4, Number(down), 0, 0), u32(keysym));

export const pointer = (x: number, y: number, buttons: number) => join(u8(5, buttons), u16(x, y));

export const clipboard = (flags: number, data: Buffer = u8()) =>
  join(u8(6, 0, 0, 0), u32(-(4 + data.length), flags), data);

export const fence = (flags: number, payload: Buffer = u8()) =>
  join(u8(248, 0, 0, 0), u32(flags), u8(payload.length), payload);

export const setSize = ({ width, height }: ScreenSize) =>
  join(u8(251, 0), u16(width, height), u8(1, 0), u32(1), u16(0, 0, width, height), u32(0));
