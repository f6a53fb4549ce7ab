import { createServer } from 'node:http';
import { expect, it } from 'vitest';
import { readFiles, temporaryFolder } from '../../support/folders';
import { here, IDENTIFY } from '../../support/git';
import { startAgent } from '../../support/mcp';
import { listening } from '../../support/network/rig';
import { useVSCode } from '../../support/vscode';
import { warmHome } from '../../support/warm-home';

const code = useVSCode(
  {
    files: {
      'src/notes.txt': 'first\na needle here\n',
      '.sandpiper.json': '{ "setup": "echo set-up-$((1+1))" } // in the first terminal',
    },
  },
  async ({ window, home }) => {
    warmHome(home);
    await window.runCommand('Sandpiper: Boot Sandbox');
    await window.quickInput.pick('Linux VM');
    await window.terminal.waitFor('set-up-2');
    await window.showView('Sandpiper');
  },
);

it('asks about a blocked host, and lists it afterwards', async () => {
  const { terminal, notifications, quickInput, tree } = code.window;
  // It is denied, so it is never looked up.
  await terminal.run('curl -s unknown.invalid');
  await notifications.waitFor('project wants to reach unknown.invalid');
  await notifications.choose('wants to reach', 'Deny');
  await terminal.waitFor("not on this sandbox's network list");

  await tree.click('Network');
  await quickInput.row('unknown.invalid').waitFor();
  await quickInput.pick('Allow a host…');
  await quickInput.answer('Allow a host', 'not a host');
  await quickInput.answer('cannot be on the network list', 'Listed.invalid');
  await expect.poll(() => code.sandpiper.ok(['network', 'project'])).toContain('Allowed: listed.invalid');
});

it('offers a server that starts, which then serves a page to this computer', async () => {
  const { terminal, notifications, tree } = code.window;
  await terminal.run('python3 -m http.server 8124');
  const opening = code.window.page.context().waitForEvent('page');
  await notifications.choose('listening on port 8124', 'Open in Browser');
  // At the top of an address of its own, where its absolute paths work and it cannot act as the editor.
  const page = await opening;
  await page.waitForURL(/^http:\/\/sandpiper\.localhost:\d+\/$/);
  expect(await page.evaluate(() => fetch('/src/notes.txt').then((answer) => answer.text()))).toContain(
    'needle',
  );
  await page.close();
  const url = (await code.sandpiper.ok(['forward', 'project', '8124'])).trim();
  expect(await (await fetch(`${url}/src/notes.txt`)).text()).toContain('needle');
  await expect.poll(() => tree.rows()).toContain(`Port 8124 ${url}`);
  await terminal.press('Control+C');
  await tree.act('Port 8124', 'Stop Forwarding');
  await tree.item('Port 8124').waitFor({ state: 'detached' });
});

it('finds a file and a line inside the sandbox', async () => {
  const { window } = code;
  await window.runCommand('Sandpiper: Go to File');
  await window.quickInput.row('notes.txt').waitFor();
  await window.quickInput.input.fill('src/notes');
  await window.quickInput.row('.sandpiper.json').waitFor({ state: 'detached' });
  await window.quickInput.acceptWhenOffered('notes.txt');
  await expect.poll(() => window.editor.uri()).toBe('sandpiper://project/src/notes.txt');

  await window.runCommand('Sandpiper: Find in Files');
  await window.quickInput.widget.filter({ hasText: 'Find in Files: project' }).waitFor();
  await window.quickInput.input.fill('/ne+dle/');
  await window.quickInput.row('a needle here').waitFor();
  await window.quickInput.input.press('Enter');
  await window.statusBarItem('Ln 2, Col 1').waitFor();
});

it('rolls back from the tree, and asks which side to keep', async () => {
  const { window } = code;
  const { terminal, tree, notifications } = window;
  await window.runCommand('Sandpiper: Save Checkpoint');
  await window.quickInput.answer('Checkpoint of project', 'before');
  await tree.item('before').waitFor();
  await terminal.run('echo later > later.txt');
  await expect.poll(() => readFiles(code.folder)['later.txt']).toBe('later\n');

  await tree.act('before', 'Roll Back');
  await window.dialog.choose('Roll Back');
  await notifications.waitFor('Which side should be kept?');
  await notifications.choose('Which side', 'Keep My Folder');
  await expect.poll(() => code.sandpiper.sh('project', 'cat later.txt')).toBe('later\n');
});

it("shows an agent's change in Sandbox Changes", async () => {
  const { use } = await startAgent(code.home, code.folder, '--provider', 'local');
  await use('boot');
  await use('write', { path: 'by-agent.sh', content: 'echo ran' });
  expect(await use('exec', { command: 'sh by-agent.sh' })).toContain('ran');
  await code.window.showView('Source Control');
  await code.window.sourceControl.item('by-agent.sh').waitFor();
  expect(readFiles(code.folder)['by-agent.sh']).toBeUndefined();
});

it("merges a sandbox's commits, once its held changes have been shown", async () => {
  const { window, sandpiper } = code;
  const folder = temporaryFolder({ file: 'one\n' });
  here(folder, `git init -q -b main; ${IDENTIFY}; git add .; git commit -qm first`);
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'coder', '--sync', folder]);
  await sandpiper.ok(['send-history', 'coder']);
  await sandpiper.sh('coder', 'echo two > file; echo "use nix" > .envrc; git add .; git commit -qm work');

  await window.runCommand('Sandpiper: Merge Sandbox Commits');
  await window.quickInput.pick('coder');
  await window.page.locator('.view-line', { hasText: /\+use.nix/ }).waitFor();
  await window.notifications.waitFor('.envrc wait for your review');
  expect(readFiles(folder)['.envrc']).toBeUndefined();
  await window.notifications.choose('wait for your review', 'Merge All');
  await window.notifications.waitFor('Merged 1 commit from coder into main');
  expect(here(folder, 'git log -1 --format=%s; git status --short')).toBe('work\n');
  await sandpiper.ok(['destroy', 'coder', '--yes']);
});

it('has a walkthrough, whose steps tick when they have happened', async () => {
  const { window } = code;
  await window.runCommand('Welcome: Open Walkthrough...');
  await window.quickInput.pick('Get Started with Sandpiper');
  await window.page.locator('.getting-started-step', { hasText: 'Review a change' }).waitFor();
  const step = (title) => window.page.locator('.getting-started-step', { hasText: title });
  const isTicked = async (title) => (await step(title).locator('.complete').count()) > 0;
  await window.runCommand('Sandpiper: Boot Sandbox');
  await window.quickInput.row('Local shell').waitFor();
  await window.quickInput.cancel();
  await window.runCommand('Sandpiper: Destroy Sandbox');
  await window.quickInput.row('project').waitFor();
  await window.quickInput.cancel();
  await window.terminal.run('true');
  await expect.poll(() => isTicked('Run a first command')).toBe(true);
  expect([await isTicked('Boot a sandbox'), await isTicked('Destroy the sandbox')]).toEqual([false, false]);

  await code.sandpiper.ok(['boot', '--provider', 'local', '--name', 'brief', '--sync', code.folder]);
  await expect.poll(() => isTicked('Boot a sandbox')).toBe(true);
  await code.sandpiper.ok(['destroy', 'brief', '--force']);
  await expect.poll(() => isTicked('Destroy the sandbox')).toBe(true);
});

it('keeps a secret, and gives it to a service that has restarted', async () => {
  const { window, sandpiper } = code;
  const api = createServer(({ headers }, response) => response.end(`got ${headers['x-key']}`));
  const host = `127.0.0.1:${await listening(api)}`;
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'keyed']);
  await window.runCommand('Sandpiper: Add Secret');
  await window.quickInput.pick('keyed');
  await window.quickInput.answer('The variable', 'API_KEY');
  await window.quickInput.answer('The hosts that get API_KEY', host);
  await window.quickInput.answer('The value of API_KEY', 'the-value');
  await window.notifications.choose('can use API_KEY', 'New Terminal');
  await window.terminal.run(`curl -sH "x-key: $API_KEY" ${host}; echo " for $API_KEY"`);
  await window.terminal.waitFor('got the-value for sandpiper-secret-');

  await sandpiper.killService();
  await expect.poll(() => sandpiper.sh('keyed', `curl -sH "x-key: $API_KEY" ${host}`)).toBe('got the-value');
  await window.runCommand('Sandpiper: Remove Secret');
  await window.quickInput.pick('keyed');
  await window.quickInput.pick('API_KEY');
  await expect.poll(() => sandpiper.json(['secret', 'keyed'])).toEqual([]);
});
