import { expect, it } from 'vitest';
import { readFiles } from '../../support/folders';
import { openVSCode } from '../../support/vscode';

it("gives a folder that is not trusted a terminal, and holds the sandbox's changes", async () => {
  const code = await openVSCode({
    restricted: true,
    files: { 'install.sh': 'echo planted > planted.txt\n' },
  });
  const { window } = code;
  await window.runCommand('Sandpiper: Boot Sandbox');
  await window.quickInput.pick('Local shell');
  await window.dialog.choose('Allow Terminals');
  await window.terminal.waitForPrompt();
  await window.terminal.run('sh install.sh');
  await window.statusBarItem('1 change to review').waitFor();
  await window.statusBarItem('Restricted Mode').waitFor();
  expect(Object.keys(readFiles(code.folder))).toEqual(['install.sh']);
});
