import { expect, test } from 'vitest';
import { openVSCode } from '../../support/vscode';

test("two windows and the command line see each other's sandboxes and terminals as they change", async () => {
  const code = await openVSCode();
  const [first, second] = [code.window, await code.openWindow(null)];
  const inBoth = (label: string, state: 'visible' | 'detached') =>
    Promise.all([first, second].map(({ tree }) => tree.item(label).waitFor({ state })));
  const listed = async () => (await code.sandpiper.json(['ls'])).map(({ name }) => name);
  await first.showView('Sandpiper');
  await second.showView('Sandpiper');

  await code.sandpiper.ok(['boot', '--provider', 'local', '--name', 'shared']);
  await inBoth('shared', 'visible');

  await first.tree.act('shared', 'Open Terminal');
  await first.terminal.waitForPrompt();
  await first.terminal.run('echo "from the first $((6 * 7))" | tee ~/note');
  await first.terminal.waitFor('from the first 42');
  expect(await code.sandpiper.sh('shared', 'cat ~/note')).toBe('from the first 42\n');

  await second.tree.click('Terminal 1');
  await second.terminal.waitFor('from the first 42');
  await second.terminal.run('echo "from the second $((6 * 7))"');
  await first.terminal.waitFor('from the second 42');

  await second.runCommand('Sandpiper: Boot Sandbox');
  await second.quickInput.pick('Local shell');
  await expect.poll(listed).toHaveLength(2);
  const other = (await listed()).find((name) => name !== 'shared');
  await inBoth(other, 'visible');

  await code.sandpiper.ok(['destroy', 'shared', '--force']);
  await inBoth('shared', 'detached');
  await first.terminal.wrapper.waitFor({ state: 'detached' });

  await first.tree.act(other, 'Destroy');
  await first.dialog.choose(/^Destroy/);
  await inBoth(other, 'detached');
  expect(await listed()).toEqual([]);
});
