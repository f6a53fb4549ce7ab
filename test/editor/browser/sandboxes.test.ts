import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { readFiles } from '../../support/folders';
import { useVSCode } from '../../support/vscode';
import { warmHome } from '../../support/warm-home';

// These follow one sandbox through its life, in order.
const files = Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`src/${index}.txt`, `${index}\n`]));
const code = useVSCode({ files: { ...files, '.env': 'SECRET=1\n' } });
const sh = (script) => code.sandpiper.sh('box', script);
const state = async () => (await code.sandpiper.json(['ls']))[0]?.state;

it('starts no service on activating, and notices the one that the command line starts', async () => {
  // The extension makes this folder to watch it.
  await expect.poll(() => existsSync(path.join(code.home, 'run'))).toBe(true);
  await code.window.openFile('.env');
  expect(readdirSync(code.home, { recursive: true })).toEqual(['run']);

  warmHome(code.home);
  await code.sandpiper.ok(['boot', '--name', 'box', '--sync', '.'], { cwd: code.folder });
  await code.window.statusBarItem('box: 1 file skipped').waitFor();
});

it('lists what was skipped, and why', async () => {
  const { quickInput } = code.window;
  await code.window.runCommand('Sandpiper: Show Skipped Files');
  expect(await quickInput.row('.env').innerText()).toMatch(/secret/);
  await quickInput.cancel();
});

it("shows the sandbox's transport, and its files as text", async () => {
  const { tree } = code.window;
  await code.window.showView('Sandpiper');
  await tree.expand('Files');
  await tree.item('src').waitFor();
  await sh(`touch '$(bug) name'`);
  await tree.item(/^\$\u200b\(bug\) name$/).waitFor();
  await tree.expand('Details');
  await tree.item('Transport: native').waitFor();
  expect(await tree.rows()).toContain('box running · v86');
});

it('offers to restore the sandbox when sync halts', async () => {
  await sh('rm -r src');
  await code.window.tree.item('Sync halted, 1 file skipped').waitFor();
  expect(await code.window.notifications.item('has halted').innerText()).toContain('Accept 8 Deletions');
  await code.window.notifications.choose('has halted', 'Restore the Sandbox');
  await expect.poll(() => sh('cat src/7.txt')).toBe('7\n');
  await code.window.tree.item('1 file skipped').waitFor();
  expect(readFiles(code.folder)).toMatchObject(files);
});

it('does not wake a paused sandbox by showing it', async () => {
  const { tree } = code.window;
  await code.window.runCommand('Sandpiper: Pause Sandbox');
  await expect.poll(() => tree.rows()).toContain('Not shown while it is paused');
  await code.window.runCommand('Sandpiper: Refresh Sandboxes');
  expect(await state()).toBe('paused');
  await tree.act('box', 'Resume');
  await tree.item('src').waitFor();
});

it('starts a service that was killed again, but not one that was stopped', async () => {
  const { tree } = code.window;
  await code.sandpiper.killService();
  await expect.poll(() => tree.rows()).toContain('box stopped · v86');

  await code.sandpiper.ok(['service', 'stop']);
  await tree.click('Start the service');
  await tree.item('box').waitFor();
});

it('lists what a destroy would lose, asks again when that grows, and saves it', async () => {
  const { dialog, quickInput, tree } = code.window;
  await sh('git init -q clone');
  await tree.act('box', 'Destroy');
  expect(await dialog.text()).toMatch(/This would be lost[^]*clone\/\.git/);
  await sh('mkdir .vscode; echo {} > .vscode/tasks.json');
  await dialog.choose('Destroy Anyway');

  await expect.poll(() => dialog.text()).toMatch(/more to lose[^]*\.vscode/);
  await dialog.choose('Save, Then Destroy…');
  await expect.poll(() => quickInput.input.inputValue()).toMatch(/box-saved$/);
  await quickInput.input.press('Enter');
  await tree.item('box').waitFor({ state: 'detached' });
  expect(await state()).toBeUndefined();
  expect(readFiles(path.join(code.folder, '../box-saved'))).toMatchObject({
    '.vscode/tasks.json': '{}\n',
    'clone/sandbox.git/HEAD': expect.stringContaining('ref:'),
  });
});
