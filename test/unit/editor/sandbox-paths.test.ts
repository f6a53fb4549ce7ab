import { expect, test } from 'vitest';
import { toSandboxPaths } from '../../../extension/editor/tasks/sandbox-paths';

test.each([
  ['/me/app (1)/main.py', '/workspace/main.py'],
  ['/me/app (1)', '/workspace'],
  ['--out=/me/app (1)/dist:/me/app (1)', '--out=/workspace/dist:/workspace'],
  ['/me/app (1)-old/main.py', '/me/app (1)-old/main.py'],
  ['/backup/me/app (1)/main.py', '/backup/me/app (1)/main.py'],
])('%s is %s in the sandbox', (text, inside) => {
  expect(toSandboxPaths(text, '/me/app (1)', '/workspace')).toBe(inside);
});

test("Windows' separators are turned, in an argument and in a command line", () => {
  expect(toSandboxPaths('C:\\app\\my src\\a.py', 'c:\\app', '/workspace')).toBe('/workspace/my src/a.py');
  expect(toSandboxPaths('cat c:\\app\\src\\a.py | tr -d \\\\r', 'c:\\app', '/workspace', false)).toBe(
    'cat /workspace/src/a.py | tr -d \\\\r',
  );
});
