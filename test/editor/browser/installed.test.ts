import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { expect, it } from 'vitest';
import { root } from '../../../scripts/programs.mjs';
import { readFiles, temporaryFolder } from '../../support/folders';
import { openVSCode } from '../../support/vscode';

it('installs from its .vsix, does the main job in both hosts, and puts the command line on the PATH', async () => {
  const [extension, HOME] = [path.join(temporaryFolder(), 'sandpiper.vsix'), temporaryFolder()];
  execFileSync(process.execPath, [path.join(root, 'scripts/package.mjs'), '--out', extension], {
    stdio: 'pipe',
  });
  const code = await openVSCode({ extension, env: { HOME }, files: { 'notes.txt': 'from home\n' } });
  const { window } = code;

  for (const [host, label] of Object.entries({ background: 'Linux VM', webview: 'Linux VM in a tab' })) {
    await window.runCommand('Sandpiper: Boot Sandbox');
    await window.quickInput.pick(label);
    await window.terminal.waitFor(/workspace#$/);
    await window.terminal.run(`{ uname -m; cat notes.txt; } > ${host}.txt`);
    await window.explorer.item(`${host}.txt`).waitFor();
    await expect.poll(() => readFiles(code.folder)[`${host}.txt`]).toBe('i686\nfrom home\n');
    expect(await window.editor.tab(/project/).count()).toBe(host === 'webview' ? 1 : 0);
    await window.runCommand('Sandpiper: Destroy Sandbox');
    await window.dialog.choose('Destroy');
    await window.terminal.wrapper.waitFor({ state: 'detached' });
    await expect.poll(async () => (await code.cli('ls', '--json')).stdout).toBe('[]\n');
  }

  await window.runCommand('Sandpiper: Install Command Line');
  await window.notifications.waitFor('is now in');
  const env = { PATH: `${path.join(HOME, '.local/bin')}:/usr/bin:/bin`, SANDPIPER_HOME: code.home };
  const run = ['run', '--provider', 'local', '--', 'cat', 'notes.txt'];
  expect(execFileSync('sandpiper', run, { cwd: code.folder, env, encoding: 'utf8' })).toBe('from home\n');
});
