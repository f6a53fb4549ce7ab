// Starting an agent, and opening a repository. They share one editor, since each begins with a sandbox of its own.
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, it } from 'vitest';
import { commitAll, git } from '../../support/coding-agents/repository';
import { temporaryFolder, writeFiles } from '../../support/folders';
import { startGitServer } from '../../support/git-server';
import { listening } from '../../support/network/rig';
import { useVSCode } from '../../support/vscode';

const code = useVSCode(
  { files: { 'notes.txt': 'mine\n' }, settings: { 'sandpiper.network.allow': ['everywhere.invalid'] } },
  async ({ folder }) => commitAll(folder),
);

it('starts an agent with a key that it asks for, and brings its work home when it ends', async () => {
  const { window, sandpiper } = code;
  const api = createServer(({ headers }, response) =>
    response.end(headers.key === 'sesame' ? 'welcome\n' : 'who?\n'),
  );
  const host = `127.0.0.1:${await listening(api)}`;
  const script = `curl -s -H "key: $MY_KEY" ${host}; printf 'Task? '; read task; echo "$task" >> notes.txt; echo Finished`;
  const mine = { title: 'My Agent', command: ['sh', '-c', script], keys: { MY_KEY: { hosts: [host] } } };
  writeFiles(code.home, { 'agents.json': JSON.stringify({ mine }) });

  await window.showView('Sandpiper');
  await window.runCommand('Sandpiper: Start Agent');
  await window.quickInput.row('Claude Code').waitFor();
  await window.quickInput.pick('My Agent');
  await window.quickInput.answer('Your MY_KEY', 'sesame');
  await window.terminal.waitFor('welcome\nTask?');
  expect((await sandpiper.json(['network', 'project-mine'])).allowed).toEqual([host]);

  await window.reload();
  await window.terminal.waitFor('Task?');
  await window.terminal.run('tidy up');
  await window.terminal.waitFor(/Finished\s+The program has ended/);
  await window.notifications.waitFor('My Agent has ended. project-mine has 1 changed file.');
  await window.notifications.choose('has ended', 'Show Changes');
  await window.changes.item('notes.txt').waitFor();
  await window.editor.tab(/project-mine/).waitFor();
  await window.notifications.choose('has ended', 'Merge');
  await window.notifications.waitFor('project-mine has no work that your folder lacks');
  expect(git(code.folder, 'show', 'HEAD:notes.txt')).toBe('mine\ntidy up');
});

it('opens a private repository in a sandbox that can reach only its host, and keeps no token', async () => {
  const { window, sandpiper } = code;
  const served = temporaryFolder({ 'theirs/readme.md': 'a stranger wrote this\n' });
  commitAll(`${served}/theirs`);
  const host = await startGitServer(served, 'token-1');

  await window.runCommand('Sandpiper: Open Repository in Sandbox');
  await window.quickInput.keepsTextWhileAway("The repository's URL", 'http://half');
  await window.quickInput.answer("The repository's URL", served);
  await window.quickInput.answer('Give the URL of a repository', `http://${host}/theirs`);
  await window.reloadedBy(() => window.quickInput.answer('asks for a login', 'token-1'));
  await window.terminal.waitForPrompt();
  await window.terminal.run('git log --format=subject:%s | cat');
  await window.terminal.waitFor('subject:first');
  await window.openFile('theirs (sandbox)', 'readme.md');
  await window.editor.waitFor('a stranger wrote this');

  const sandbox = (await sandpiper.json(['ls'])).find(({ name }) => name === 'theirs');
  expect(sandbox).toMatchObject({ isolated: true, secrets: [] });
  expect(sandbox.sync).toBeUndefined();
  expect((await sandpiper.json(['network', 'theirs'])).allowed).toEqual([host]);
  expect(readdirSync(code.folder)).toEqual(['.git', 'notes.txt']);
});
