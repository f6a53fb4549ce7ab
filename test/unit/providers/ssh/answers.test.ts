import { expect, it, vi } from 'vitest';
import { Answers } from '../../../../extension/providers/ssh/answers';

it.each([
  ["Enter passphrase for key '/k': ", 1],
  ["me@box's password: ", 1],
  ['(me@box) Password: ', 1],
  ['(me@box) Verification code: ', 2],
  ["(me@box) Enter passphrase for key '/k': ", 2],
])('over two logins, puts %j to the user %i time(s)', async (text, times) => {
  const ask = vi.fn(async () => 'secret');
  const answers = new Answers(ask, 'box');
  for (const asker of ['1', '2'])
    expect(await answers.to({ asker, kind: '', text }, () => false)).toBe('secret');
  expect(ask).toHaveBeenCalledTimes(times);
});
