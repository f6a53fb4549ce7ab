import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';
import { openTerminal, startCounter, viewTerminal } from '../support/terminal-view';

test('a rollback brings back the shell, its program and the files, never rewinds the folder, and a fork diverges', async () => {
  const sandpiper = Sandpiper.forTest().warmed();
  const folder = temporaryFolder({ notes: 'first' });
  await sandpiper.ok(['boot', '--name', 'vm', '--sync', folder]);
  const client = await sandpiper.connect();
  const terminal = await openTerminal(client, 'vm');
  await startCounter(terminal);

  await sandpiper.ok(['checkpoint', 'vm', 'before the run']);
  expect((await sandpiper.run(['checkpoint', 'vm', 'before the run'])).stderr).toContain('already');
  await terminal.type('two\r');
  await terminal.sees('two-2');
  await sandpiper.sh('vm', 'printf second > notes; printf new > later; rm -rf /usr');
  const local = { notes: 'second', later: 'new' };
  expect(readFiles(folder)).toEqual(local);
  expect((await sandpiper.run(['exec', 'vm', '--', 'ls'])).code).toBe(127);

  expect((await sandpiper.run(['rollback', 'vm', 'elsewhere'])).stderr).toContain('"before the run"');
  expect((await sandpiper.run(['rollback', 'vm', 'before the run'])).code).toBe(3);
  await terminal.type('again\r');
  await terminal.sees('again-2');
  expect(await sandpiper.sh('vm', 'ls; cat notes')).toBe('notes\nfirst');
  expect((await sandpiper.json(['changes', 'vm'])).map(({ path }) => path)).toEqual(['later', 'notes']);
  expect(readFiles(folder)).toEqual(local);
  await sandpiper.ok(['reject', 'vm']);
  expect(await sandpiper.sh('vm', 'cat later notes')).toBe('newsecond');

  await sandpiper.ok(['fork', 'vm', 'copy']);
  await sandpiper.sh('copy', 'printf forked > notes');
  const [original, copy] = await sandpiper.json(['ls']);
  expect(original.checkpoints).toMatchObject([{ label: 'before the run' }]);
  expect(copy.sync).toBeUndefined();
  expect(await sandpiper.sh('vm', 'cat notes')).toBe('second');
  expect(readFiles(folder)).toEqual(local);

  await sandpiper.ok(['destroy', 'vm', '--force']);
  const forked = await viewTerminal(client, copy.terminals[0].id);
  await forked.type('apart\r');
  await forked.sees('apart-3');
  expect(await sandpiper.sh('copy', 'cat notes')).toBe('forked');
}, 400_000);
