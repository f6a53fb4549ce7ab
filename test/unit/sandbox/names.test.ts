import { expect, test } from 'vitest';
import { freeName } from '../../../extension/sandbox/names';

test.each([
  ['my prøj', 'my-proj'],
  ['Café Straße', 'cafe-strasse'],
  ['Cafe\u0301s', 'cafes'],
  ['项目', 'sandbox'],
])('the folder "%s" gives the name %s', (folder, name) => {
  expect(freeName(`/work/${folder}`, () => false)).toBe(name);
});
