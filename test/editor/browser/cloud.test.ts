import { readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startE2bServer } from '../../support/e2b/server';
import { readFiles } from '../../support/folders';
import { useVSCode } from '../../support/vscode';
import { retry } from '../../support/vscode/waiting';

let server;
beforeAll(async () => (server = await startE2bServer()));
afterAll(() => server.close());

const code = useVSCode({
  files: { 'notes.txt': 'from home\n' },
  settings: { 'sandpiper.defaultProvider': 'e2b' },
  env: () => ({ ...server.environment, E2B_API_KEY: '' }),
});

it('checks a key when it is entered', async () => {
  const { window } = code;
  await window.runCommand('Sandpiper: Set E2B API Key');
  await window.quickInput.answer('It is checked', 'e2b_0123456789abcdef');
  await window.quickInput.answer('did not accept that key', ` ${server.key} `);
  await window.notifications.waitFor('was stored');
});

it('adopts a sandbox, and detaches it without deleting it', async () => {
  const { window } = code;
  const foreign = await server.createForeign();
  await window.runCommand('Sandpiper: Adopt Sandbox');
  await window.quickInput.pick('e2b');
  await window.quickInput.acceptWhenOffered(/base/);
  await window.quickInput.pick('Sync no folder');
  await window.terminal.waitForPrompt();

  await window.showView('Sandpiper');
  await window.tree.act('sandbox', 'Destroy');
  await window.dialog.choose('Detach');
  await window.tree.item('sandbox').waitFor({ state: 'detached' });
  expect(server.machines().map(({ id, state }) => [id, state])).toEqual([[foreign.id, 'running']]);
});

it('boots, syncs, mounts and destroys with the stored key', async () => {
  const { window } = code;
  const { terminal, tree, editor } = window;
  await code.sandpiper.ok(['service', 'stop']);
  await window.runCommand('Sandpiper: Boot Sandbox');
  await window.quickInput.acceptWhenOffered('E2B');
  await terminal.waitForPrompt();
  await terminal.run('tr a-z A-Z < notes.txt > loud.txt');
  await expect.poll(() => readFiles(code.folder)['loud.txt']).toBe('FROM HOME\n');
  await window.showView('Sandpiper');
  await expect
    .poll(() => tree.rows())
    .toContainEqual(expect.stringMatching(/^project running · e2b · \d+ min left/));

  await window.reloadedBy(() => window.runCommand('Sandpiper: Mount Workspace'));
  // The local folder has a file of this name too, so this is the first one below the mount.
  const row = (text) => `[role=treeitem]:has-text("${text}")`;
  await retry(async (limit) => {
    await window.explorer.expand('project (sandbox)', limit);
    await window.page.locator(`.explorer-folders-view ${row('(sandbox)')} ~ ${row('loud.txt')}`).click(limit);
    await editor.activeTab('loud.txt').waitFor(limit);
  });
  await editor.waitFor('FROM HOME');
  expect(await editor.uri()).toBe('sandpiper://project/loud.txt');
  await editor.replaceText('through the mount\n');
  await editor.save();
  await terminal.run('cat loud.txt');
  await terminal.waitFor('through the mount');

  await window.runCommand('Sandpiper: Destroy Sandbox');
  await window.dialog.choose('Destroy');
  await window.explorer.item('project (sandbox)').waitFor({ state: 'detached' });
  expect(server.machines()).toHaveLength(1);
  expect(readFiles(code.folder)['loud.txt']).toBe('through the mount\n');
  expect(readFileSync(path.join(code.home, 'service.log'), 'utf8')).not.toContain(server.key);
});

it('offers to set the key that a sandbox lacks', async () => {
  const { window } = code;
  // The command line's own key is empty, which must not take the window's away.
  await code.sandpiper.ok(['boot', '--provider', 'e2b', '--name', 'far']);
  await window.runCommand('Sandpiper: Set E2B API Key');
  await window.quickInput.answer('An empty one removes', '');
  await window.notifications.waitFor('was removed');

  await window.runCommand('Sandpiper: Pause Sandbox');
  await window.quickInput.pick('far');
  await window.notifications.choose('E2B needs an API key', 'Set API Key');
  await window.quickInput.answer('API key for e2b', server.key);
  // VS Code pops up no more than three in quick succession.
  await window.runCommand('Notifications: Show Notifications');
  await window.notifications.waitFor('was stored');
  await window.runCommand('Notifications: Clear All Notifications');
});

it('forces a destroy while the cloud is out of reach, and lists what may live on', async () => {
  const { window } = code;
  const { tree, dialog } = window;
  server.fail({ route: /\/sandboxes/, status: 503, times: Infinity });
  await window.showView('Sandpiper');
  await tree.act('far', 'Destroy');
  await dialog.choose('Force Destroy');
  await expect.poll(() => tree.rows()).toEqual(['far may still exist · e2b']);
  expect(server.machines()).toHaveLength(2);

  await tree.act('far', 'Stop Tracking');
  await dialog.choose('Stop Tracking');
  await tree.item('far').waitFor({ state: 'detached' });
});
