import { expect, it } from 'vitest';
import { findPaths, workspacePathOf } from '../../../extension/editor/terminal/find-paths';

const found = (text) =>
  findPaths(text).map(({ start, length, path, line, column }) => [
    text.slice(start, start + length),
    path,
    line,
    column,
  ]);

it.each([
  ['src/a.c:12:5: error: no', ['src/a.c:12:5', 'src/a.c', 12, 5]],
  ['Makefile:3: missing separator', ['Makefile:3', 'Makefile', 3, undefined]],
  ['a.ts(3,7): error TS1005', ['a.ts(3,7)', 'a.ts', 3, 7]],
  [
    '  File "/workspace/my app.py", line 9, in f',
    ['"/workspace/my app.py", line 9', '/workspace/my app.py', 9, undefined],
  ],
  ['./run.sh: line 4: x: command not found', ['./run.sh: line 4', './run.sh', 4, undefined]],
  ['    at f (/workspace/a.js:1:20)', ['/workspace/a.js:1:20', '/workspace/a.js', 1, 20]],
  ['    at file:///workspace/a.mjs:2:3', ['/workspace/a.mjs:2:3', '/workspace/a.mjs', 2, 3]],
  ['Wrote out/漢字.txt.', ['out/漢字.txt', 'out/漢字.txt', undefined, undefined]],
  ["cannot open 'a b.txt'", ['a b.txt', 'a b.txt', undefined, undefined]],
  ["can't read a.txt and won't try", ['a.txt', 'a.txt', undefined, undefined]],
])('finds the path in %s', (text, expected) => {
  expect(found(text)).toEqual([expected]);
});

it('leaves words and URLs alone', () => {
  expect(found('see https://example.com/a.txt for more')).toEqual([]);
});

it('asks for a bounded number of looks at the disk', () => {
  expect(findPaths('a.b '.repeat(400))).toHaveLength(20);
  expect(findPaths('a.b '.repeat(100_000))).toEqual([]);
});

it.each([
  ['a.c', '/workspace/src', 'src/a.c'],
  ['../a.c', '/workspace/src', 'a.c'],
  ['/workspace/a.c', '/tmp', 'a.c'],
  ['..a', '/workspace', '..a'],
  ['a.c', '/tmp', undefined],
  ['../a.c', '/workspace', undefined],
  ['/workspace2/a.c', '/workspace', undefined],
  ['.', '/workspace', undefined],
])('resolves %s in %s', (mention, cwd, expected) => {
  expect(workspacePathOf(mention, '/workspace', cwd)).toBe(expected);
});
