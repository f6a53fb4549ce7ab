import { afterAll, beforeAll, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';
import { onTerminal } from '../support/on-terminal';

const sandpiper = new Sandpiper();
beforeAll(() => sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']));
afterAll(() => sandpiper.dispose());

const exec = (script, ...flags) => ['exec', 'box', '-t', ...flags, '--', 'sh', '-c', script];

test('with -t, a program has a terminal of the size of mine, and gets Ctrl-C as a key', async () => {
  const script = `trap 'stty size' WINCH; trap 'exit 7' INT; stty size; while :; do sleep 0.05; done`;
  const { answer, resize, result } = onTerminal(sandpiper, exec(script), temporaryFolder());
  await answer('24 200', '');
  resize(100, 30);
  await answer('30 100', '\x03');
  expect((await result).code).toBe(7);
});

test('run -t passes what is typed, and brings the work back', async () => {
  const folder = temporaryFolder();
  const script = 'test -t 0 && printf "Name? " && read name && echo "$name" > name';
  const args = ['run', '--provider', 'local', '-t', '--', 'sh', '-c', script];
  const { answer, result } = onTerminal(sandpiper, args, folder);
  await answer('Name? ', 'Zoë\r');
  expect((await result).code).toBe(0);
  expect(readFiles(folder)).toEqual({ name: 'Zoë\n' });
});

test('piped input ends on a terminal too, also in the middle of a line', async () => {
  expect(await sandpiper.ok(exec('test -t 1 && echo "[$(wc -c)]"'), { input: 'one\ntwo' })).toContain('[7]');
});

test('a full-screen program that times out does not leave my terminal in its modes', async () => {
  const args = exec(String.raw`printf '\033[?1049h\033[?1000h'; sleep 60`, '--timeout', '0.3');
  const { result, output } = onTerminal(sandpiper, args, temporaryFolder());
  expect((await result).code).toBe(124);
  expect(output()).toMatch(/\[\?1047;1000[\d;]*l/);
});

test('nor does one in a shell whose sandbox is destroyed', async () => {
  const { answer, result, output } = onTerminal(sandpiper, ['shell', 'box'], temporaryFolder());
  await answer('', String.raw`printf '\033[?1049h\033[?1000h%s\n' $((6 * 7))nd; sleep 60` + '\r');
  await answer('42nd', '');
  await sandpiper.ok(['destroy', 'box', '--force']);
  await result;
  expect(output()).toMatch(/\[\?1047;1000[\d;]*l/);
});
