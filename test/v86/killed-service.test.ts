import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';

test('after the service is killed during writes, the machine starts again with every flushed file', async () => {
  const sandpiper = Sandpiper.forTest().warmed();
  await sandpiper.ok(['boot', '--provider', 'v86', '--name', 'vm']);
  const script = 'n=0; while :; do n=$((n + 1)); seq $n 20000 > kept-$n; sync kept-$n; echo $n; done';
  const writer = sandpiper.start(['exec', 'vm', '--', 'sh', '-c', script]);
  await expect.poll(writer.stdout).toContain('5\n');
  await sandpiper.killService();
  const last = (await writer.result).stdout.trim().split('\n').at(-1);

  expect(await sandpiper.json(['ls'])).toMatchObject([{ name: 'vm', state: 'stopped' }]);
  await sandpiper.ok(['resume', 'vm']);
  const check = `for n in $(seq ${last}); do seq $n 20000 | cmp - kept-$n || exit; done; echo whole`;
  expect(await sandpiper.sh('vm', check)).toBe('whole\n');
});

test('what a command wrote is kept from the moment that it has ended', async () => {
  const sandpiper = Sandpiper.forTest().warmed();
  await sandpiper.ok(['boot', '--provider', 'v86', '--name', 'vm']);
  // Left to itself, Linux would now write nothing back for a long time.
  await sandpiper.sh('vm', 'echo 0 > /proc/sys/vm/dirty_writeback_centisecs; echo old > work; sync');
  await sandpiper.sh('vm', 'echo new 1<> work; echo note > ~/notes');
  await sandpiper.killService();
  expect(await sandpiper.sh('vm', 'cat work ~/notes')).toBe('new\nnote\n');
});
