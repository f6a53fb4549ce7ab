import { expect, it } from 'vitest';
import { readFiles } from '../../support/folders';
import { openVSCode } from '../../support/vscode';

it.each([
  ['background', 'Linux VM'],
  ['webview', 'Linux VM in a tab'],
])('boots, syncs both ways, mounts and destroys a machine in the %s', async (host, label) => {
  const code = await openVSCode({
    files: { 'notes.txt': 'first\n', '.gitignore': 'build/\n' },
    settings: { 'sandpiper.v86.host': host },
  });
  const { window } = code;
  const { terminal, explorer, editor, tree } = window;

  await window.runCommand('Sandpiper: Boot Sandbox');
  await window.quickInput.acceptWhenOffered(label);
  await terminal.waitForPrompt();
  await terminal.run('uname -m > machine.txt; mkdir build; echo only here > build/log.txt');
  await explorer.item('machine.txt').waitFor();
  expect(await window.editor.tab(/project/).count()).toBe(host === 'webview' ? 1 : 0);

  await window.openFile('notes.txt');
  await editor.replaceText('edited at home\n');
  await editor.save();
  await terminal.run('until grep -q edited notes.txt; do sleep 0.1; done; cat notes.txt');
  await terminal.waitFor('edited at home');
  await window.statusBarItem('project: in sync').waitFor();

  await terminal.run('kept=across; echo last moment > late.txt; echo "wrote $?"');
  await terminal.waitFor('wrote 0');
  await window.reloadedBy(() => window.runCommand('Sandpiper: Mount Workspace'));
  await window.openFile('project (sandbox)', 'build', 'log.txt');
  await editor.waitFor('only here');
  await editor.replaceText('edited through the mount\n');
  await editor.save();
  await terminal.run('cat build/log.txt; echo "$kept the reload"; touch build/appeared');
  await terminal.waitFor('edited through the mount\nacross the reload');
  await explorer.item('appeared').waitFor();

  await window.showView('Sandpiper');
  await tree.act('project', 'Destroy');
  expect(await window.dialog.text()).toMatch(/No unsaved work would be lost[^]*build/);
  await window.dialog.choose('Destroy');
  await tree.item('project').waitFor({ state: 'detached' });
  await window.showView('Explorer');
  await explorer.item('project').waitFor();
  await explorer.item('project (sandbox)').waitFor({ state: 'detached' });

  await editor.tab('log.txt').waitFor({ state: 'detached' });

  expect((await code.cli('ls', '--json')).stdout.trim()).toBe('[]');
  expect(readFiles(code.folder)).toEqual({
    '.gitignore': 'build/\n',
    'late.txt': 'last moment\n',
    'machine.txt': 'i686\n',
    'notes.txt': 'edited at home\n',
  });
});
