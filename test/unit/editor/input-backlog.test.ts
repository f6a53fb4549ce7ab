import { setImmediate as turn } from 'node:timers/promises';
import headless from '@xterm/headless';
import { expect, test } from 'vitest';
import { InputBacklog } from '../../../extension/editor/terminal/input-backlog';

test('answers that cannot be sent are dropped, and keys and pastes are not', async () => {
  const terminal = new headless.Terminal({ windowOptions: { getWinSizeChars: true } });
  const answers = ['\x1b]11;rgb:1e1e/1e1e/1e1e\x1b\\'];
  terminal.onData((answer) => answers.push(answer));
  const queries = '\x1b[c\x1b[>c\x1b[5n\x1b[6n\x1b[?6n\x1b[?25$p\x1b[4$p\x1b[18t\x1bP$qm\x1b\\';
  await new Promise((resolve) => terminal.write(queries, () => resolve(undefined)));
  expect(answers).toHaveLength(10);

  const backlog = new InputBacklog();
  let unblock;
  const blocked = new Promise((resolve) => (unblock = resolve));
  let sent = '';
  const add = (input) => backlog.add(Buffer.from(input), (data) => ((sent += data), blocked));
  for (let round = 0; round < 5000; round++) answers.forEach(add);
  expect(sent.length).toBeLessThan(70_000);

  sent = '';
  const keys = ['a', '\x03', '\x1b', '\x1b[A', '\x1b[15~', '\x1b[200~\x1b[0n\x1b[201~'];
  keys.forEach(add);
  await turn(unblock());
  add(answers[1]);
  expect(sent).toBe(keys.join('') + answers[1]);
});
