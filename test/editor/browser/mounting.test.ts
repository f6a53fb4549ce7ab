import { readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { useVSCode } from '../../support/vscode';

const code = useVSCode({ files: { 'notes.txt': 'first\n' } });

it('puts both folders back when the reload of a mount loses the workspace', async () => {
  const { window } = code;
  await code.sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', '--sync', '.'], {
    cwd: code.folder,
  });
  await window.statusBarItem('box: in sync').waitFor();
  let emptied;
  window.page.on('framenavigated', (frame) => {
    const workspace = new URL(frame.url()).searchParams.get('workspace');
    if (!workspace || emptied) return;
    emptied = new URL(workspace, 'file:').pathname;
    writeFileSync(emptied, '');
  });

  await window.runCommand('Sandpiper: Mount Workspace');

  await expect.poll(() => emptied).toMatch(/Untitled-\d+\.code-workspace$/);
  await expect.poll(() => readFileSync(emptied, 'utf8')).toContain('sandpiper://box/');
  await window.explorer.item('box (sandbox)').waitFor();
  await window.explorer.item('project').waitFor();
});
