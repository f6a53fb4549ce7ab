import { Writable } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { TypedInput } from '../../../extension/service/features/terminals/typed-input';

/** A shell that reads nothing until it is told to. */
function slowShell() {
  const chunks = [];
  const waiting = [];
  const stdin = new Writable({ write: (chunk, _, done) => void (chunks.push(chunk), waiting.push(done)) });
  const read = async () => {
    while (waiting.length > 0) await turn(waiting.shift()());
    return chunks.splice(0);
  };
  const input = new TypedInput();
  const type = (data) => (input.add(Buffer.from(data)), input.deliverTo(stdin));
  return { stdin, input, type, read };
}

const ANSWER = '\x1b[?1;2c';

test.each([
  ['our own', ({ input, stdin }) => input.answer(stdin, Buffer.from(ANSWER))],
  ["a viewer's", ({ type }) => type(ANSWER)],
])('%s answers stop for a program that does not read, and keys do not', async (_, answer) => {
  const shell = slowShell();
  for (let count = 0; count < 50_000; count++) answer(shell);
  shell.type('\x1b[A');
  shell.type('\x03');
  const read = Buffer.concat(await shell.read()).toString();
  expect(read.length).toBeLessThan(70_000);
  expect(read.replaceAll(ANSWER, '')).toBe('\x1b[A\x03');

  answer(shell);
  expect((await shell.read()).join('')).toBe(ANSWER);
});

test('keys that wait are joined, in order', async () => {
  const { type, read } = slowShell();
  const keys = Array.from({ length: 20_000 }, (_, count) => `${count} `);
  keys.forEach(type);
  expect((await read()).map(String)).toEqual([keys[0], keys.slice(1).join('')]);
});

test.each([
  ['reads', (shell) => shell.read()],
  ['is gone', (shell) => shell.input.disconnect()],
])('a client that is far ahead is held back until the shell %s', async (_, release) => {
  const shell = slowShell();
  shell.type(Buffer.alloc(17 * 2 ** 20));
  const room = shell.input.room().then(() => 'room');
  expect(await Promise.race([room, turn('held')])).toBe('held');
  await release(shell);
  expect(await Promise.race([room, turn('held')])).toBe('room');
});
