import { expect, it } from 'vitest';
import { frame, FrameReader } from '../../../../extension/editor/debug/framing';

const read = (...chunks: Uint8Array[]) => {
  const reader = new FrameReader();
  return chunks.flatMap((chunk) => [...reader.read(chunk)]);
};

it('reads messages however they are split', () => {
  const messages = [{ text: 'é😀\r\n\r\n' }, {}, { seq: 3 }];
  const bytes = Buffer.concat(messages.map(frame));
  for (let at = 0; at <= bytes.length; at++)
    expect(read(bytes.subarray(0, at), bytes.subarray(at))).toEqual(messages);
  expect(read(...[...bytes].map((byte) => Uint8Array.of(byte)))).toEqual(messages);
});

it('passes over other headers', () => {
  expect(read(Buffer.from('Content-Type: json\r\ncontent-length: 2\r\nOther: 1\r\n\r\n{}'))).toEqual([{}]);
});

it.each([
  ['Content-Length: 99999999999\r\n\r\n', 'more than 64 MB'],
  ['Content-Length: -1\r\n\r\n', 'not a debug message'],
  ['Content-Length: 2\r\n\r\n{]', 'not a debug message'],
  ['Usage: adapter\n'.repeat(100), 'Usage: adapter'],
])('refuses %j at once', (text, message) => {
  expect(() => read(Buffer.from(text))).toThrow(message);
});
