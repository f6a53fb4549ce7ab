import { expect, test } from 'vitest';
import { replaceIn } from '../../../extension/cli/mcp/replace';

const edited = (content: string, oldText: string, newText: string, all = false) =>
  replaceIn(Buffer.from(content, 'latin1'), 'f', { oldText, newText, all }).content.toString('latin1');

test.each([
  ['dollar signs stay text', 'a b', 'b', '$&$1', 'a $&$1'],
  ['CRLF stays CRLF', 'a\r\nb\r\n', 'a', 'x\ny', 'x\r\ny\r\nb\r\n'],
  ['mixed line ends match too', 'a\r\nb\r\nc\n', 'a\nb', 'x\ny', 'x\r\ny\r\nc\n'],
  ['a BOM and bytes that are not UTF-8 stay', '\xef\xbb\xbfa\xe9', 'a', 'é', '\xef\xbb\xbf\xc3\xa9\xe9'],
])('in an edit, %s', (_, content, oldText, newText, expected) => {
  expect(edited(content, oldText, newText)).toBe(expected);
});

test('an edit that is missing, ambiguous or enormous is refused', () => {
  expect(() => edited('a', 'b', '')).toThrow('does not have that text');
  expect(() => edited('aaa', 'aa', '')).toThrow('more than once');
  expect(edited('a a', 'a', 'b', true)).toBe('b b');
  expect(() => edited('a'.repeat(10_000), 'a', 'b'.repeat(10_000), true)).toThrow('larger than 64 MB');
});
