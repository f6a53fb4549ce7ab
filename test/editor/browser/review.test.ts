import { beforeAll, expect, it } from 'vitest';
import { readFiles, writeFiles } from '../../support/folders';
import { useVSCode } from '../../support/vscode';

const code = useVSCode({
  files: { 'a.txt': 'a\n', 'b.txt': 'b\n', 'both.txt': 'base\n', 'doomed.txt': 'precious\n' },
  settings: { 'sandpiper.defaultProvider': 'local', 'sandpiper.sync.mode': 'review' },
});
const local = () => readFiles(code.folder);
const sh = (script) => code.sandpiper.sh('project', script);

beforeAll(async () => {
  await code.window.runCommand('Sandpiper: Boot Sandbox');
  await code.window.quickInput.acceptWhenOffered('Local shell');
  await code.window.terminal.waitForPrompt();
});

it('accepts only the version of a change that was shown', async () => {
  const { window } = code;
  const { changes, editor } = window;
  await sh('echo shown > a.txt');
  await window.statusBarItem('1 change to review').click();
  await changes.click('a.txt');
  await editor.waitFor('shown');

  await sh('echo swapped in > a.txt');
  await changes.act('a.txt', 'Accept');
  await window.notifications.waitFor('a.txt changed after you looked');
  await editor.waitFor('swapped in');
  expect(local()['a.txt']).toBe('a\n');

  await window.page.locator('.editor-actions [aria-label^="Accept Change"]').click();
  await expect.poll(() => local()['a.txt']).toBe('swapped in\n');
  await editor.tab(/a\.txt/).waitFor({ state: 'detached' });
});

it('is worked by keyboard alone, also when the list is asked for twice', async () => {
  const { window } = code;
  const { keyboard } = window.page;
  await sh('echo typed > keys.txt');
  await window.changes.item('keys.txt').waitFor();
  for (let times = 0; times < 2; times++) {
    await window.runCommand('Sandpiper: Show Sandbox Changes');
    await window.page.locator('[aria-label="Sandbox Changes"]:focus').waitFor();
  }
  await keyboard.press('End');
  await keyboard.press('Enter');
  await window.editor.waitFor('typed');
  await window.runCommand('Sandpiper: Accept Change');
  await expect.poll(() => local()['keys.txt']).toBe('typed\n');
});

it('rejects one change and accepts the rest', async () => {
  const { sourceControl, dialog } = code.window;
  await sh('echo unwanted > b.txt; echo 1 > one.txt; echo 2 > two.txt');
  await code.window.showView('Source Control');
  await sourceControl.act('b.txt', 'Reject');
  await dialog.choose('Discard');
  await sourceControl.item('b.txt').waitFor({ state: 'detached' });
  await sourceControl.act('Held for Review', 'Accept All');
  await expect.poll(local).toMatchObject({ 'b.txt': 'b\n', 'one.txt': '1\n', 'two.txt': '2\n' });
  expect(await sh('cat b.txt')).toBe('b\n');
});

it('merges a conflict in its diff', async () => {
  const { window } = code;
  await sh('echo theirs > both.txt');
  writeFiles(code.folder, { 'both.txt': 'mine\n' });
  await window.notifications.choose('changed both here and in project', 'Show Conflicts');
  await window.changes.item('Conflicts').waitFor();
  await window.changes.click('both.txt');
  await window.editor.waitFor('mine');
  await window.editor.replaceText('mine and theirs\n');
  // A conflict also leaves the list for a moment when sync catches its file in the middle of the save.
  // Each swap is a rename, since sync would restore a file that it found missing.
  await sh('mkfifo next; mv next both.txt');
  await window.changes.item('both.txt').waitFor({ state: 'detached' });
  await sh('echo theirs > next; mv next both.txt');
  await window.changes.act('both.txt', 'Keep Local');
  await window.statusBarItem('project: in sync').waitFor();
  expect([local()['both.txt'], await sh('cat both.txt')]).toEqual(['mine and theirs\n', 'mine and theirs\n']);
});

it("keeps the sandbox's side of a conflict", async () => {
  await sh('echo theirs > b.txt');
  writeFiles(code.folder, { 'b.txt': 'mine\n' });
  await code.window.showView('Source Control');
  await code.window.sourceControl.item('Conflicts').waitFor();
  await code.window.sourceControl.act('b.txt', 'Keep Sandbox');
  await expect.poll(() => local()['b.txt']).toBe('theirs\n');
});

it('undoes a delete', async () => {
  const { window } = code;
  await sh('rm doomed.txt');
  await window.showView('Source Control');
  await window.sourceControl.act('doomed.txt', 'Accept');
  await expect.poll(local).not.toHaveProperty(['doomed.txt']);
  await window.runCommand('Sandpiper: Undo Last Sync');
  await window.notifications.waitFor('Restored doomed.txt');
  expect(local()['doomed.txt']).toBe('precious\n');
});

it('says why a command does not apply to the sandbox', async () => {
  await code.window.runCommand('Sandpiper: Save Checkpoint');
  expect(await code.window.notifications.waitFor('There is no sandbox to')).toContain(
    'in project. The provider does not offer it.',
  );
});

it('closes the diffs of a sandbox that is destroyed', async () => {
  const { editor, sourceControl } = code.window;
  await sh('echo last > last.txt');
  await sourceControl.click('last.txt');
  await editor.activeTab(/last\.txt/).waitFor();
  await code.sandpiper.ok(['destroy', 'project', '--force']);
  await editor.tab(/last\.txt/).waitFor({ state: 'detached' });
});
