import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { candidatesFor } from '../../../extension/cli/completion/candidates';
import { parsePlace } from '../../../extension/cli/copy';
import { EXAMPLES } from '../../../extension/cli/help';
import { withName } from '../../../extension/cli/implied-name';
import { createProgram } from '../../../extension/cli/program';
import { readWords } from '../../../extension/cli/words';
import { describeDecisions } from '../../../extension/sandbox/sync';

/** `box` syncs the current folder, `other` another one, and `gone` was destroyed. */
function setUp(here = ['box']) {
  const names = async ({ word }) => ({ all: ['box', 'other'], here, wasName: word === 'gone' });
  const call = { names, changes: async () => ({ pending: [{ path: 'a.js' }, { path: '`b`' }] }) };
  const invocation = { console: { warn() {} }, service: async () => ({ call }) };
  return [invocation, createProgram(invocation, '1.0.0', () => {})] as const;
}

const named = async (line: string, here?) => (await withName(...setUp(here), line.split(' '))).join(' ');

describe("the folder's sandbox", () => {
  test.each([
    ['sync', 'sync box'],
    ['sync --json', 'sync box --json'],
    ['exec -- ls -l', 'exec box -- ls -l'],
    ['exec -t --cwd other -- other', 'exec box -t --cwd other -- other'],
    ['exec -- gone x', 'exec box -- gone x'],
    ['accept -p a.js', 'accept box -p a.js'],
    ['resolve --keep=local a.js', 'resolve box --keep=local a.js'],
    ['network --allow npm other', 'network box --allow npm other'],
    ['forward 3000', 'forward box 3000'],
    ['template save tools', 'template save box tools'],
    ['export out dist', 'export box out dist'],
    ['destroy -y', 'destroy box -y'],
  ])('is put into "%s"', async (line, whole) => expect(await named(line)).toBe(whole));

  test.each([
    'sync typo',
    'diff OTHER a.js',
    'exec other ls',
    'exec typo ls',
    'exec -- other ls',
    'undo gone',
    'search typo text',
    'checkpoint other',
    'forward',
    'history',
    'log',
    'dismiss',
    'destroy --force',
    'destroy --all',
    'sync --help',
    'help sync',
  ])('is not put into "%s"', async (line) => expect(await named(line)).toBe(line));

  test('is not guessed', async () => {
    await expect(named('sync', [])).rejects.toThrow('Name one of: box, other.');
    await expect(named('exec -- ls -l', ['box', 'other'])).rejects.toThrow('box and other sync this folder');
    expect(await named('diff typo', [])).toBe('diff typo');
  });
});

test.each([
  ['che', ['checkpoint', 'checkpoints']],
  ['help che', ['checkpoint', 'checkpoints']],
  ['template s', ['save']],
  ['boot --sync-', ['--sync-mode']],
  ['boot --sync-mode r', ['review']],
  ['boot --sync-mode=p', ['push']],
  ['boot --sync ', []],
  ['completion f', ['fish']],
  ['accept ', ['box', 'other', 'a.js']],
  ['accept "other" a.js ', ['a.js']],
  ['cp x o', ['other:']],
  ['cp ', []],
  ['exec -- b', []],
])('"%s" is completed by %j', async (line, words) => {
  expect((await candidatesFor(...setUp(), `sandpiper ${line}`)).map(([word]) => word)).toEqual(words);
});

test('help puts every command under a task, and its examples have only flags that exist', () => {
  const [, program] = setUp();
  expect(program.helpInformation()).toMatch(/^Clean up:\n {2}destroy /m);
  expect(program.helpInformation()).not.toContain('Commands:');
  for (const [line] of Object.values(EXAMPLES).flat()) {
    const { depth, options } = readWords(program, line.replace(/^help /, '').split(' '));
    expect(depth > 0 && options.every(Boolean), line).toBe(true);
  }
});

test.each([
  ['box:a:b', path.posix, { name: 'box', path: 'a:b' }],
  [':', path.posix, { name: '', path: '.' }],
  ['/x/a:b', path.posix, { path: '/x/a:b' }],
  ['/x/.', path.posix, { path: '/x/.' }],
  ['/x/', path.posix, { path: '/x/' }],
  ['c:/x', path.posix, { name: 'c', path: '/x' }],
  ['C:\\x\\.', path.win32, { path: 'C:\\x\\.' }],
])('cp reads %s', (text, paths, place) => expect(parsePlace(text, paths)).toEqual(place));

test("a reminder puts a file's name into a command only if no shell would act on it", () => {
  const remind = (path: string) => describeDecisions('box', { pending: [{ kind: 'conflict', path }] });
  expect(remind('src/a.js')).toContain('"sandpiper resolve box src/a.js"');
  expect(remind('$(x)\n')).toMatch(/^\$\(x\)\\u000a is in conflict.*"sandpiper resolve box PATH"/);
});
