// The screen's server is the sandbox's, so these tests play one that lies.
import { PassThrough, Writable } from 'node:stream';
import { constants, deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { RfbClient } from '../../../extension/service/features/screen/rfb/client';
import { cuts, split } from '../../support/split';

const u16 = (...values: number[]) => values.flatMap((value) => [(value >> 8) & 255, value & 255]);
const u32 = (...values: number[]) => values.flatMap((value) => u16(value >> 16, value));
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

const greeting = (width = 4, height = 2, nameLength = 0) =>
  bytes('RFB 003.008\n', [1, 1], u32(0), u16(width, height), Buffer.alloc(16), u32(nameLength));
const rectangle = (area: number[], encoding: number, ...data) => bytes(u16(...area), u32(encoding), ...data);
const update = (...rectangles: Buffer[]) => bytes([0, 0], u16(rectangles.length), ...rectangles);
const zrle = (area: number[], ...tiles) => {
  const packed = deflateSync(bytes(...tiles), { finishFlush: constants.Z_SYNC_FLUSH });
  return rectangle(area, 16, u32(packed.length), packed);
};
const clipboard = (action: number, data = bytes()) =>
  bytes([3, 0, 0, 0], u32(-4 - data.length, (1 << action) | 1), data);
const FENCE_ANSWER = bytes([248, 0, 0, 0], u32(0), [0]);

const WHOLE = [0, 0, 4, 2];
const COLORS = { a: [1, 2, 3], b: [4, 5, 6], c: [7, 8, 9] };
const colors = (names: string) => [...names].flatMap((name) => COLORS[name]);

/** `answer` sees each message of the client's. Without it, the server reads nothing. */
function connect(parts: Iterable<Uint8Array>, answer?: (message: Buffer) => Buffer | false) {
  const output = new PassThrough({ objectMode: true });
  const input = new Writable({
    write(message, _encoding, done) {
      if (!answer) return;
      const reply = answer(message);
      if (reply) output.write(reply);
      done();
    },
  });
  for (const part of parts) output.write(part);
  const connecting = RfbClient.connect({ input, output, close: () => output.end() });
  onTestFinished(() => void (output.writableEnded || output.end()));
  return Object.assign(connecting, { output });
}

const pixelsOf = async (client: Promise<RfbClient>) => (await client).look(({ pixels }) => [...pixels]);

describe('pictures', () => {
  const raw = (area: number[], names: string) =>
    rectangle(area, 0, ...[...names].map((name) => [...COLORS[name], 0]));

  it.each([
    ['raw pixels', 'abcacbab', raw(WHOLE, 'abcacbab')],
    ['a raw tile', 'abcacbab', zrle(WHOLE, [0], colors('abcacbab'))],
    ['a solid tile', 'bbbbbbbb', zrle(WHOLE, [1], colors('b'))],
    ['a palette of two', 'abbabaaa', zrle(WHOLE, [2], colors('ab'), [0b0110_0000, 0b1000_0000])],
    ['a palette of three', 'abcaccba', zrle(WHOLE, [3], colors('abc'), [0b00_01_10_00, 0b10_10_01_00])],
    ['a palette of five', 'cabcaabb', zrle(WHOLE, [5], colors('ababc'), [0x40, 0x14, 0x22, 0x33])],
    ['runs', 'aaaaabbb', zrle(WHOLE, [128], colors('a'), [4], colors('b'), [2])],
    ['runs of a palette', 'baaaaaab', zrle(WHOLE, [130], colors('ab'), [1, 128, 5, 1])],
    [
      'a copy onto itself',
      'aabccbca',
      raw(WHOLE, 'abcabcab'),
      rectangle([1, 0, 3, 2], 1, u16(0, 0)),
      raw([0, 1, 1, 1], 'c'),
    ],
  ])('reads %s, however the bytes are cut', async (_name, expected, ...rectangles) => {
    const stream = bytes(greeting(), update(...rectangles));
    const property = fc.asyncProperty(cuts, async (sizes) => {
      expect(await pixelsOf(connect(split(stream, sizes)))).toEqual(colors(expected));
    });
    await fc.assert(property, { seed: 1, numRuns: 4 });
  });

  it('gives a picture or an error of ours, whichever byte is wrong', async () => {
    const stream = bytes(
      greeting(),
      update(zrle(WHOLE, [130], colors('ab'), [1, 128, 5, 1]), rectangle([1, 0, 3, 2], 1, u16(0, 0))),
    );
    for (let at = 0; at < stream.length; at++) {
      const connecting = connect([stream.with(at, stream[at] ^ 0x81)].map((part) => Buffer.from(part)));
      connecting.output.end();
      const outcome = await connecting.then(
        () => 'picture',
        ({ code }) => code,
      );
      expect(['picture', 'damaged', 'unavailable'], `byte ${at}`).toContain(outcome);
    }
  });
});

describe('a hostile server', () => {
  const resize = (side: number) => rectangle([0, 0, side, side], -223);

  it.each([
    ['a size of 65535x65535', greeting(65535, 65535)],
    ['a size of 0x2', greeting(0, 2)],
    ['a name that is too long', greeting(4, 2, -1)],
    ['a size of 4097x4097', greeting(), update(resize(4097))],
    ['a rectangle that is not on it', greeting(), update(rectangle([1, 0, 4, 2], 0))],
    ['a rectangle that is not on it', greeting(), update(rectangle(WHOLE, 1, u16(0, 1)))],
    ['more data than its rectangle can hold', greeting(), update(rectangle(WHOLE, 16, u32(-1)))],
    ['more data than its rectangle can hold', greeting(), update(zrle(WHOLE, Buffer.alloc(1_000_000)))],
    ['a picture that cannot be unpacked', greeting(), update(rectangle(WHOLE, 16, u32(4), 'junk'))],
    ['a picture that ends early', greeting(), update(zrle(WHOLE, [0, 1]))],
    ['a tile that makes no sense', greeting(), update(zrle(WHOLE, [128], colors('a'), [255, 255, 0]))],
    ['a tile that makes no sense', greeting(), update(zrle(WHOLE, [130], colors('ab'), [2]))],
    ['an encoding that was not asked for', greeting(), update(rectangle(WHOLE, 7))],
    ['an update that paints it over and over', greeting(), update(...Array(1000).fill(resize(4096)))],
    ['sizes without end', greeting(), ...Array(200).fill(update(resize(8)))],
    ['a fence that is too long', greeting(), bytes([248, 0, 0, 0], u32(0), [65])],
    ['a message of an unknown type', greeting(), bytes([99])],
  ])('is cut off when it sends %s', async (what, ...parts) => {
    const connecting = connect(parts);
    await expect(connecting).rejects.toMatchObject({
      code: 'damaged',
      message: expect.stringContaining(what),
    });
    expect(connecting.output.writableEnded).toBe(true);
  });

  it.each([
    ['pictures that were not asked for', update()],
    ['takes no more input', bytes(...Array(51_000).fill(bytes([248, 0, 0, 0], u32(1 << 31), [0])))],
  ])('cannot flood us: %s', async (what, flood) => {
    const client = await connect([greeting(), update(), flood]);
    await expect.poll(() => client.closed.reason?.message).toContain(what);
  });

  it('has its clipboard unpacked only when we ask, and only up to the limit', async () => {
    const provide = (text: Buffer) => clipboard(28, deflateSync(bytes(u32(text.length), text)));
    let copied = Buffer.from('é\r\nb\0');
    const answer = (message: Buffer) =>
      message[0] === 248 ? FENCE_ANSWER : message[0] === 6 && provide(copied);
    const client = await connect(
      [greeting(), update(), provide(Buffer.from('unasked')), clipboard(27)],
      answer,
    );
    expect(await client.getClipboard()).toBe('é\nb');
    copied = Buffer.alloc(5_000_000, 'x');
    await expect(client.getClipboard()).rejects.toMatchObject({ code: 'refused' });
    expect(client.closed.aborted).toBe(false);
  });
});
