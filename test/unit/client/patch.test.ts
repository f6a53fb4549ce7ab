import { execFileSync } from 'node:child_process';
import { lstatSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gitPatch } from '../../../extension/client/patch/git-patch';
import { readableDiff } from '../../../extension/client/patch/readable';
import { temporaryFolder } from '../../support/folders';

const version = (kind, content: string | Uint8Array = '') => ({ kind, content: Buffer.from(content) });
const ABSENT = version('absent');

function versionAt(file: string) {
  const stat = lstatSync(file, { throwIfNoEntry: false });
  if (!stat) return ABSENT;
  if (stat.isSymbolicLink()) return version('link', readlinkSync(file));
  return version(stat.mode & 0o100 ? 'executable' : 'file', readFileSync(file));
}

test('git applies the patch of any change, and takes it back', () => {
  const pieces = [
    'a\n',
    'b\n',
    'c\n',
    'a\n',
    '\n',
    'a\r\n',
    '\r',
    'end',
    '-- x\n',
    '\\ y\n',
    '\xe9\n',
    '@@\n',
  ];
  const content = fc.oneof(
    fc
      .array(fc.constantFrom(...pieces), { maxLength: 30, size: 'max' })
      .map((all) => Buffer.from(all.join(''), 'latin1')),
    fc.uint8Array({ maxLength: 300, size: 'max' }),
    fc.constantFrom('', 'same\n'),
  );
  const versions = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(fc.constantFrom('file', 'executable'), content) },
    { weight: 1, arbitrary: fc.tuple(fc.constant('link'), fc.constantFrom('x', 'y z', 'é')) },
    { weight: 1, arbitrary: fc.constant(['absent', '']) },
  );
  const names = fc.constantFrom(
    'a',
    'a b',
    ' b a ',
    'é',
    '"q"',
    'a\\b',
    'a\tb',
    'a\nb',
    '-x',
    '\u202e',
    "it's #",
  );
  const changes = fc
    .sample(fc.tuple(names, versions, versions), { seed: 1, numRuns: 400 })
    .map(([name, before, after], index) => ({
      path: `${index}${name}`,
      before: version(...before),
      after: version(...after),
    }));
  const folder = temporaryFolder();
  for (const { path: name, before } of changes) {
    const file = path.join(folder, name);
    if (before.kind === 'link') symlinkSync(before.content, file);
    else if (before.kind !== 'absent')
      writeFileSync(file, before.content, { mode: before.kind === 'file' ? 0o644 : 0o755 });
  }
  const input = Buffer.concat(changes.map((change) => gitPatch(change)));
  const apply = (...flags) => {
    execFileSync('git', ['apply', '--whitespace=nowarn', ...flags], { cwd: folder, input });
    return changes.map((change) => versionAt(path.join(folder, change.path)));
  };
  expect(apply()).toEqual(changes.map(({ after }) => after));
  expect(apply('--reverse')).toEqual(changes.map(({ before }) => before));
});

test('what would act on a terminal, reorder or hide is spelled out', () => {
  const content = Buffer.concat([
    Buffer.from('\tok é ❤️\x1b[2K\r\u202e\u200f\u200b\u{e0041}\u009b\0'),
    Buffer.from([0xe9, 0x0a]),
  ]);
  const long = `${'x'.repeat(100)}\n`;
  const change = {
    path: 'a\nb\u2066',
    before: version('file', long),
    after: version('executable', Buffer.concat([Buffer.from(long), content])),
  };
  expect(readableDiff(change)).toEqual([
    { role: 'title', text: 'a^Jb<U+2066> (made executable)' },
    { role: 'hunk', text: '@@ -1 +1,2 @@' },
    { role: 'context', text: ` ${long.trim()}` },
    { role: 'added', text: '+\tok é ❤️^[[2K^M<U+202E><U+200F><U+200B><U+E0041><U+009B>^@<E9>' },
  ]);
});

test('a binary file is described, and a link shows its target', () => {
  const shown = (after) => readableDiff({ path: 'f', before: ABSENT, after }).at(-1).text;
  expect(shown(version('file', Buffer.alloc(2000)))).toBe(
    'Binary content is not shown: 0 bytes before, 2,000 after',
  );
  expect(shown(version('link', '../x'))).toBe('+link to ../x');
});

test('a carriage return is marked unless every line ends in CRLF', () => {
  const shown = (before, after) =>
    readableDiff({ path: 'f', before: version('file', before), after: version('file', after) })
      .slice(1)
      .map(({ text }) => text);
  expect(shown('a\r\n', 'b\rc\r\n')).toEqual(['Lines end in CRLF', '@@ -1 +1 @@', '-a', '+b^Mc']);
  expect(shown('a\n', 'a\r\n')).toEqual(['@@ -1 +1 @@', '-a', '+a^M']);
});

test('what a long diff leaves out is counted', () => {
  const change = { path: 'f', before: ABSENT, after: version('file', 'x\n'.repeat(100)) };
  const lines = readableDiff(change, { maxBytes: '@@ -0,0 +1,100 @@\n+x\n'.length });
  expect(lines.slice(-2).map(({ text }) => text)).toEqual(['+x', 'Too long: 99 more lines not shown']);
});
