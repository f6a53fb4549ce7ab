import { expect, test } from 'vitest';
import { readOptions } from '../../../../extension/providers/v86/options';

test('a machine runs in the background by default', () => {
  expect(readOptions({})).toEqual({ host: 'background', memoryMB: 256, diskGB: 4, image: '' });
});

test.each([
  ['host', 'cloud'],
  ['memoryMB', 64],
  ['memoryMB', 4096],
  ['diskGB', 0.5],
  ['diskGB', 121],
  ['image', 'relative/folder'],
  ['network', true],
])('%s cannot be %s', (key, value) => {
  expect(() => readOptions({ [key]: value })).toThrow(
    expect.objectContaining({ code: 'usage', message: expect.stringContaining(key) }),
  );
});
