import path from 'node:path';
import { expect, test } from 'vitest';
import { secretsFrom, variablesFrom } from '../../../extension/cli/variables';
import { temporaryFolder } from '../../support/folders';

const fromFile = (content, env = []) =>
  variablesFrom({ envFile: [path.join(temporaryFolder({ file: content }), 'file')], env }, { MINE: 'here' });

const FILE = `# A comment
PLAIN=a b#c # no part of it

export SPACED = 'as "it" $is'
LINES="one
two\\nthree \\"quoted\\""  # a comment
EMPTY=
MINE
UNSET
LAST=x=y`;

test.each([
  ['as it is', FILE],
  ['with a BOM, CRLF and empty lines', `\ufeff${FILE}\n\n  \n`.replaceAll('\n', '\r\n')],
])('an env file is read %s', (_how, content) =>
  expect(fromFile(content)).toEqual({
    PLAIN: 'a b#c',
    SPACED: 'as "it" $is',
    LINES: 'one\ntwo\nthree "quoted"',
    EMPTY: '',
    MINE: 'here',
    LAST: 'x=y',
  }),
);

test.each([
  ['A=1\nnot a variable\n', /Line 2 of/],
  ['A="never closed\nB=2\n', /Line 1 of .* quote/],
  [Buffer.from('\ufeffA=1', 'utf16le'), /UTF-8/],
  ['A=1\n'.repeat(70_000), /256 KB/],
])('a file that makes no sense is refused, with the cause (%#)', (content, message) =>
  expect(() => fromFile(content)).toThrow(message),
);

test("--env wins over a file, and a name alone takes the caller's value", () => {
  expect(fromFile('A=file', ['A=flag=1', 'MINE', 'B='])).toEqual({ A: 'flag=1', MINE: 'here', B: '' });
  expect(() => fromFile('', ['UNSET'])).toThrow('not set here');
});

test('--secret takes its value from the environment, and never shows one that was given to it', () => {
  expect(secretsFrom(['KEY@a.test,b.test:8443'], { KEY: 'v' })).toEqual([
    { name: 'KEY', hosts: ['a.test', 'b.test:8443'], value: 'v' },
  ]);
  expect(() => secretsFrom(['KEY@a.test'], {})).toThrow('KEY is not set');
  expect(() => secretsFrom(['KEY=hunter2@a.test'], {})).toThrow(/^(?!.*hunter2).*VARIABLE@HOST/);
});
