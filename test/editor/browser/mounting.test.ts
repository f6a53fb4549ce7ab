import { readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { useVSCode } from '../../support/vscode';
import { COUNTER, expectUnbrokenCount, startCounter } from '../../support/vscode/counter';
import { warmHome } from '../../support/warm-home';

const code = useVSCode({
  files: COUNTER,
  settings: { 'sandpiper.defaultProvider': 'v86', 'sandpiper.v86.host': 'webview' },
});

it('puts both folders and the machine back when the reload of a mount loses the workspace', async () => {
  const { window } = code;
  warmHome(code.home);
  await window.runCommand('Sandpiper: Boot Sandbox');
  await window.quickInput.acceptWhenOffered('Linux VM in a tab');
  await window.terminal.waitForPrompt();
  await window.statusBarItem('project: in sync').waitFor();
  const pid = await startCounter(window.terminal);
  let emptied;
  window.page.on('framenavigated', (frame) => {
    const workspace = new URL(frame.url()).searchParams.get('workspace');
    if (!workspace || emptied) return;
    emptied = new URL(workspace, 'file:').pathname;
    writeFileSync(emptied, '');
  });

  await window.runCommand('Sandpiper: Mount Workspace');

  await expect.poll(() => emptied).toMatch(/Untitled-\d+\.code-workspace$/);
  await expect.poll(() => readFileSync(emptied, 'utf8')).toContain('sandpiper://project/');
  await window.explorer.item('project (sandbox)').waitFor();
  await window.explorer.item('project').waitFor();
  await expectUnbrokenCount(window.terminal, pid);
  expect(await window.editor.tab('project (Linux VM)').count()).toBe(1);
});
