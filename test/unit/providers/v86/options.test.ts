import { expect, test } from 'vitest';
import { readOptions } from '../../../../extension/providers/v86/options';

test('a machine runs in the background by default', () => {
  expect(readOptions({})).toEqual({ host: 'background', memoryMB: 768, diskGB: 4, image: '', relayUrl: '' });
});

test.each([
  ['host', 'cloud'],
  ['memoryMB', 64],
  ['memoryMB', 4096],
  ['diskGB', 0.5],
  ['diskGB', 121],
  ['image', 'relative/folder'],
  ['relayUrl', 'fetch'],
  ['relayUrl', 'wisp://127.0.0.1/'],
  ['relayUrl', 'http://127.0.0.1/'],
  ['relayUrl', 'ws+unix:/tmp/relay'],
  ['relayUrl', 'ws://user:secret@127.0.0.1/'],
  ['network', true],
])('%s cannot be %s', (key, value) => {
  expect(() => readOptions({ [key]: value })).toThrow(
    expect.objectContaining({ code: 'usage', message: expect.stringContaining(key) }),
  );
});
