import { existsSync, renameSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { readFiles, writeFiles } from '../../support/folders';
import { useVSCode } from '../../support/vscode';

// These follow one folder, in order.
const bystanders = Object.fromEntries([...'stuvwxyz'].map((name) => [`src/${name}.js`, name]));
const code = useVSCode({
  files: { '.gitignore': '*.log\n', 'lib.js': 'mine\n', 'a.md': 'a\n', 'b.md': 'b\n', ...bystanders },
  env: () => ({ SANDPIPER_CACHE: path.join(code.scratch, 'cache') }),
});
const local = () => readFiles(code.folder);
const sh = (script, name = 'box') => code.sandpiper.sh(name, script);
const boot = (name, ...flags) =>
  code.sandpiper.ok(['boot', '--provider', 'local', '--name', name, '--sync', code.folder, ...flags]);

beforeAll(async () => {
  await boot('box');
  await code.window.statusBarItem('box: in sync').waitFor();
});

it('tells of deleted files in one notice, which brings them back', async () => {
  await sh('rm a.md b.md');
  await code.window.notifications.waitFor('box deleted');
  await code.window.notifications.choose('box deleted a.md and 1 other file', 'Restore');
  await expect.poll(local).toMatchObject({ 'a.md': 'a\n', 'b.md': 'b\n' });
});

it('asks before an undo replaces a newer edit, and takes the undo back', async () => {
  const { window } = code;
  await sh('echo theirs > lib.js');
  writeFiles(code.folder, { 'lib.js': 'newer\n' });
  await window.runCommand('Sandpiper: Undo Last Sync');
  expect(await window.dialog.text()).toContain('Replace your edit of lib.js?');
  await window.dialog.choose('Replace');
  await expect.poll(() => local()['lib.js']).toBe('mine\n');
  await window.notifications.choose('Restored lib.js', 'Undo');
  await expect.poll(() => local()['lib.js']).toBe('newer\n');
});

it('shows each sandbox of the folder, and explains a change of mode and a new link', async () => {
  const { window } = code;
  await boot('pushed', '--sync-mode', 'push');
  await boot('reviewed', '--sync-mode', 'review');
  await sh('echo kept > only-there', 'pushed');
  await sh('chmod +x lib.js; ln -s lib.js link', 'reviewed');
  await window.statusBarItem('pushed: 1 change only in the sandbox').waitFor();
  await window.statusBarItem('reviewed: 2 changes to review').click();
  await window.changes.click('lib.js');
  await window.editor.waitFor('[an executable file]');
  await window.changes.click('link');
  await window.editor.waitFor('[a symbolic link to] lib.js');
  for (const name of ['pushed', 'reviewed']) await code.sandpiper.ok(['destroy', name, '--force']);
});

it('offers an export, and no restore, while the folder is missing', async () => {
  const { notifications, quickInput } = code.window;
  renameSync(code.folder, `${code.folder}-away`);
  expect(await notifications.item('is missing').innerText()).not.toContain('Restore the Sandbox');
  await notifications.choose('is missing', 'Export Files…');
  await expect.poll(() => quickInput.input.inputValue()).toMatch(/box-saved$/);
  await quickInput.input.press('Enter');
  await notifications.waitFor('Saved');
  expect(readFiles(path.join(code.folder, '../box-saved'))).toEqual(readFiles(`${code.folder}-away`));
  renameSync(`${code.folder}-away`, code.folder);
});

it('saves everything that a destroy lists', async () => {
  const { window } = code;
  await sh('echo last > lib.js; echo log > run.log; echo held > .envrc; git init -q clone');
  await sh('git init -q ~/proj; echo work > ~/proj/code; echo note > ~/notes');
  await window.runCommand('Sandpiper: Destroy Sandbox');
  const text = await window.dialog.text();
  const listed = text.match(/(?<=^• ).*/gm);
  expect(listed.toSorted()).toEqual(['.envrc', 'clone/.git', 'run.log', '~/notes', '~/proj']);
  expect(text).toContain('Not checked:');

  await window.dialog.choose('Save, Then Destroy…');
  await expect.poll(() => window.quickInput.input.inputValue()).toMatch(/box-saved-2$/);
  await window.quickInput.input.press('Enter');
  await window.statusBarItem('box:').waitFor({ state: 'detached' });
  const savedAs = (item) => item.replace('~', 'sandbox-home').replace(/\.git$/, 'sandbox.git');
  const saved = path.join(code.folder, '../box-saved-2');
  expect(listed.filter((item) => !existsSync(path.join(saved, savedAs(item))))).toEqual([]);
  expect(readFiles(saved)).toMatchObject({ 'run.log': 'log\n', 'sandbox-home/proj/code': 'work\n' });
  await window.notifications.choose('sandbox.git', 'Show How');
  await window.editor.waitFor('git clone');
});

it('restores a file from the history once its sandbox is gone', async () => {
  const { window } = code;
  await window.runCommand('Sandpiper: Show Sync History');
  await window.history.click('lib.js');
  await window.editor.waitFor('last');
  await window.page.locator('.editor.original', { hasText: 'newer' }).waitFor();
  await window.page.locator('.editor-actions [aria-label^="Restore"]').click();
  await expect.poll(() => local()['lib.js']).toBe('newer\n');

  await window.page.locator('.pane-header', { hasText: 'Sync History' }).hover();
  await window.page.getByLabel('List by File').click();
  await expect
    .poll(() => window.history.rows())
    .toEqual(['a.md 2 versions', 'b.md 2 versions', 'lib.js 5 versions']);
  await window.history.expand('lib.js');
  await window.history.act(/\d:\d\d/, 'Restore');
  await expect.poll(() => local()['lib.js']).toBe('last\n');
});

it('copies a file from outside the workspace, and asks before it replaces one', async () => {
  const { window } = code;
  await boot('box');
  await window.statusBarItem('box: in sync').waitFor();
  await sh('echo theirs > /tmp/a.md; echo work > ~/draft');
  await window.runCommand('Sandpiper: Copy from Sandbox');
  await window.quickInput.answer('The file or folder in box', '/tmp/a.md');
  await expect.poll(() => window.quickInput.input.inputValue()).toContain(code.folder);
  await window.page.getByRole('button', { name: 'Copy Here' }).click();
  expect(await window.dialog.text()).toContain(path.join(code.folder, 'a.md'));
  await window.dialog.choose('Copy Anyway');
  await window.notifications.waitFor('Copied 1 file');
  expect(local()['a.md']).toBe('theirs\n');
});

it('destroys all, after a second question for the one that has work, and frees disk space', async () => {
  const { window, sandpiper } = code;
  await window.runCommand('Sandpiper: Destroy All Sandboxes');
  expect(await window.dialog.text()).toMatch(/box \(local, [\d.]+ kB\)/);
  await window.dialog.choose('Destroy All');
  await expect.poll(() => window.dialog.text()).toContain('~/draft');
  await window.dialog.choose('Destroy Anyway');
  await window.statusBarItem('box:').waitFor({ state: 'detached' });
  expect(await sandpiper.json(['ls'])).toEqual([]);

  await window.runCommand('Sandpiper: Free Disk Space');
  await window.notifications.waitFor('There is nothing to free.');
});
