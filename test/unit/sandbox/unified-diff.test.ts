import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unifiedDiff } from '../../../extension/sandbox/unified-diff';
import { temporaryFolder } from '../../support/folders';

const lines = (length: number, line: (at: number) => string | number) =>
  Array.from({ length }, (_, at) => `${line(at)}\n`).join('');

function expectGitToApply(pairs: string[][]) {
  const folder = temporaryFolder();
  const patches = pairs.map(([before, after], name) => {
    writeFileSync(path.join(folder, `${name}`), before);
    return before === after ? '' : `--- a/${name}\n+++ b/${name}\n${unifiedDiff(before, after)}`;
  });
  execFileSync('git', ['-c', 'core.autocrlf=false', 'apply', '--whitespace=nowarn'], {
    cwd: folder,
    input: patches.join(''),
  });
  const wrong = pairs.filter(
    ([, after], name) => readFileSync(path.join(folder, `${name}`), 'utf8') !== after,
  );
  expect(wrong.length).toBe(0);
}

test('edits that are near each other share a hunk, with three lines around it', () => {
  const edited = lines(30, (at) => ([9, 16, 24].includes(at) ? 'x' : at));
  expect(unifiedDiff(lines(30, String), edited).match(/@@.*/g)).toEqual([
    '@@ -7,14 +7,14 @@',
    '@@ -22,7 +22,7 @@',
  ]);
});

test('git applies the diff of texts that share their ends', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '\n', '\n', 'a\n'), maxLength: 16, size: 'max' });
  const samples = fc.sample(fc.tuple(text, text, text, text), { seed: 1, numRuns: 400 });
  expectGitToApply(samples.map(([head, one, other, tail]) => [head + one + tail, head + other + tail]));
});

test('thousands of scattered edits are each shown by themselves', () => {
  const before = lines(20_000, (at) => (at % 3 ? at : '}'));
  const after = lines(20_000, (at) => (at % 10 === 5 ? 'new' : at % 3 ? at : '}'));
  expect(unifiedDiff(before, after).match(/^-/gm)).toHaveLength(2000);
  expectGitToApply([[before, after]]);
});

test('texts too unlike or too long to search still give a right diff', () => {
  const framed = (text: string) => lines(9, String) + text + lines(9, String);
  expectGitToApply([
    [lines(30_000, (at) => (at * at) % 7), lines(30_000, (at) => (at * 3) % 5)].map(framed),
    [lines(5000, String), lines(5000, (at) => 5000 - at)].map(framed),
    ['a\n'.repeat(250_000), 'b\n'.repeat(250_000)].map(framed),
    ['a\n'.repeat(250_000), 'b'],
  ]);
});
