// `sandpiper agent`, with shell scripts for agents. real-agent.test.ts runs a real one.
import { createServer } from 'node:http';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { git, repositoryWith } from '../support/coding-agents/repository';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { listening } from '../support/network/rig';
import { onTerminal } from '../support/on-terminal';
import { importDebian, startPodman } from '../support/podman';
import { viewTerminal } from '../support/terminal-view';
import { scaled } from '../support/thorough';

const sandpiper = new Sandpiper({ PAGER: 'cat' });
afterAll(() => sandpiper.dispose());

const agent = (script, ...flags) => ['agent', ...flags, '--', 'sh', '-c', script];
const setPresets = (presets) => writeFiles(sandpiper.home, { 'agents.json': JSON.stringify(presets) });
const sandboxesOf = async (folder) =>
  (await sandpiper.json(['ls'])).filter(({ sync }) => sync?.folder === folder).map(({ name }) => name);
const lines = (...words) => `${words.join('\n')}\n`;

test('three agents at once see nothing of each other, and come home, the last with a conflict', async () => {
  const folder = repositoryWith({ list: lines('a', 'b', 'c', 'd', 'e'), draft: 'committed\n' });
  writeFiles(folder, { draft: 'my own edit\n' });
  const [first, second, third] = [
    'sed -i s/a/first/ list; echo 1 > one; git add one list; git commit -qm first-agent',
    'sed -i s/e/second/ list; echo 2 > two',
    'sed -i s/a/third/ list; git commit -qm third-agent list',
  ].map((work) =>
    onTerminal(sandpiper, agent(`printf 'Go? '; read go; echo "sees" $(ls) $(cat list).; ${work}`), folder),
  );
  for (const one of [first, second, third]) await one.answer('Go? ', '');
  expect(await sandboxesOf(folder)).toHaveLength(3);

  await first.answer('Go? ', '\r');
  await first.answer('new commits and 2 changed files. [DIFF/keep/merge/discard]', 'm\r');
  expect(await first.result).toMatchObject({ code: 0, text: expect.stringContaining('Destroyed') });
  await second.answer('Go? ', '\r');
  await second.answer('has 2 changed files.', 'm\r');
  expect(await second.result).toMatchObject({
    code: 0,
    text: expect.stringContaining('sees draft list a b c d e.'),
  });
  expect(git(folder, 'show', 'HEAD:list')).toBe('first\nb\nc\nd\nsecond');
  expect(git(folder, 'show', '--format=%s', '--name-only', 'HEAD^2')).toBe(
    'Work that sh left uncommitted\n\nlist\ntwo',
  );

  await third.answer('Go? ', '\r');
  await third.answer('/discard]', 'm\r');
  expect(await third.result).toMatchObject({
    code: 3,
    text: expect.stringContaining('left a conflict in list'),
  });
  expect(git(folder, 'status', '--porcelain')).toBe(' M draft\nUU list');
  expect(readFiles(folder)).toMatchObject({
    ...{ one: '1\n', two: '2\n', draft: 'my own edit\n' },
    list: expect.stringMatching(/^<{7}.*\nfirst\n={7}\nthird\n>{7}.*\nb\nc\nd\nsecond\n$/),
  });
  expect(await sandboxesOf(folder)).toHaveLength(1);
});

test("what an agent's commits hold and its diff does not show waits for review", async () => {
  const folder = repositoryWith({ '.gitignore': 'dist\n', build: 'safe\n', shown: '' });
  const work = `mkdir dist; echo unseen | tee build dist/main.js; echo seen > shown
    git add -f .; git commit -qm work; echo safe > build`;
  await sandpiper.ok(agent(work, '--name', 'sly'), { cwd: folder });
  expect(await sandpiper.ok(['diff', 'sly'])).not.toContain('unseen');
  const held = await sandpiper.run(['merge', 'sly', '--uncommitted']);
  expect(held).toMatchObject({ code: 3, stdout: expect.stringContaining('+unseen') });
  await sandpiper.ok(['merge', 'sly', '--without-held']);
  expect(git(folder, 'diff', '--name-only', 'HEAD^')).toBe('shown');
  await sandpiper.ok(['destroy', 'sly', '--force']);
});

test('an agent is installed once, away from the folder and its key, and reaches only its own hosts', async () => {
  const asked = [];
  const serve = async (name) => {
    const server = createServer(({ headers }, response) =>
      response.end(void asked.push(`${name} ${headers.key ?? ''}`)),
    );
    return `127.0.0.1:${await listening(server)}`;
  };
  const [registry, api, other] = await Promise.all(['registry', 'api', 'other'].map(serve));
  const tryAll = `for host in ${registry} ${api} ${other}; do curl -s -H "key: $MY_KEY" $host; done`;
  const install = `${tryAll}; echo "installed beside [$(ls)]" > ~/.tool`;
  const command = ['sh', '-c', `${tryAll}; cat ~/.tool; echo "$1"`, 'sh'];
  setPresets({ mine: { install, installHosts: [registry], command, keys: { MY_KEY: { hosts: [api] } } } });
  const folder = repositoryWith({ file: '' });
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'usual', '--sync', folder]);
  await sandpiper.ok(['network', 'usual', '--allow', other]);

  const run = (...args) =>
    sandpiper.ok(['agent', 'mine', ...args], { cwd: folder, env: { MY_KEY: 'sesame' } });
  expect(await run('--', '--flag')).toBe('installed beside []\n--flag\n');
  expect(asked.splice(0)).toEqual(['registry ', 'api sesame']);
  await run();
  expect(asked.splice(0)).toEqual(['api sesame']);
  await run('--update', '--allow', other);
  expect(asked).toEqual(['registry ', 'api sesame', expect.stringMatching(/^other sandpiper-secret-/)]);
  expect(await sandboxesOf(folder)).toEqual(['usual']);
});

test('without a terminal its work is kept, with its report on stderr, and it can go on there', async () => {
  const folder = temporaryFolder({ file: 'one\n' });
  const ended = await sandpiper.run(agent('echo two >> file; echo said; exit 5', '--name', 'kept'), {
    cwd: folder,
  });
  expect(ended).toMatchObject({ code: 5, stdout: 'said\n' });
  expect(ended.stderr).toMatch(/no git history[^]*Files .* file[^]*kept is kept[^]*sandpiper accept kept/);
  expect(readFiles(folder)).toEqual({ file: 'one\n' });

  const { answer, output, result } = onTerminal(
    sandpiper,
    agent('echo three >> file', '--name', 'kept'),
    folder,
  );
  await answer('[DIFF/keep/accept/discard]', '\r');
  await expect.poll(output).toMatch(/@@[^]*\+three[^]*discard\]/);
  await answer('', 'disc\r');
  await answer('and discard all that?', 'yes\r');
  expect((await result).code).toBe(0);
  expect(readFiles(folder)).toEqual({ file: 'one\n' });
  expect(await sandboxesOf(folder)).toEqual([]);
});

test("an agent's terminal is in the report, and is not started again after the sandbox has stopped", async () => {
  const own = Sandpiper.forTest();
  await own.ok(['boot', '--provider', 'local', '--name', 'box']);
  const client = await own.connect();
  const argv = ['sh', '-c', 'echo run >> runs; echo working; read line'];
  const open = async () => {
    const view = await viewTerminal(
      client,
      (await client.call.createProgramTerminal('box', { argv, owner: 'test' })).id,
    );
    await view.sees('working');
    return view;
  };
  const first = await open();
  await first.type('\r');
  await first.hears('exit');
  expect((await own.json(['report', 'box'])).programs).toMatchObject([{ argv }]);

  await open();
  await own.ok(['service', 'stop']);
  expect(await own.sh('box', 'cat runs')).toBe('run\nrun\n');
  await expect.poll(async () => (await own.json(['ls']))[0].terminals).toEqual([]);
});

for (const provider of scaled([], ['container', 'v86'])) {
  test(`an agent is installed in ${provider}, and its work merges`, async () => {
    const podman = provider === 'container' ? await startPodman() : undefined;
    if (podman) onTestFinished(podman.dispose);
    const own = podman ? Sandpiper.forTest(podman.environment) : Sandpiper.forTest().warmed();
    const flags = podman
      ? ['-o', 'engine=podman', '--image', await importDebian(podman, { user: 0, withGitAndPip: true })]
      : ['--provider', provider];
    const install = `printf '#!/bin/sh\\necho fixed > file' > /usr/local/bin/mine; chmod +x /usr/local/bin/mine`;
    writeFiles(own.home, { 'agents.json': JSON.stringify({ mine: { install, command: ['mine'] } }) });
    const folder = repositoryWith({ file: 'broken\n' });
    await own.ok(['agent', 'mine', '--name', 'box', ...flags], { cwd: folder });
    expect(await own.json(['ls'])).toMatchObject([{ name: 'box', provider }]);
    await own.ok(['merge', 'box', '--uncommitted']);
    expect(git(folder, 'show', 'HEAD:file')).toBe('fixed');
  });
}

test.each([
  [['nobody'], 2, 'There is no agent "nobody". There is: claude, codex, gemini, opencode, keyed, broken'],
  [['keyed'], 2, 'keyed needs a key. Set UNSET_KEY'],
  [['broken', '--name', 'a b'], 2, "cannot be a sandbox's name"],
  [['broken', '--sync', 'nowhere'], 1, 'nowhere does not exist'],
  [['broken'], 1, 'Installing broken failed with exit code 4. No such package'],
  [['--provider', 'local', '-o', 'isolate=false', '--', 'touch', 'ran'], 1, 'local cannot confine touch'],
])('agent %j says why it does not start, and leaves nothing', async (args, code, words) => {
  setPresets({
    keyed: { command: ['touch', 'ran'], keys: { UNSET_KEY: { hosts: ['api.invalid'] } } },
    broken: { command: ['touch', 'ran'], install: 'echo No such package >&2; exit 4' },
  });
  const folder = temporaryFolder();
  const result = await sandpiper.run(['agent', ...args], { cwd: folder });
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(words) });
  const left = (await sandpiper.json(['ls'])).filter(({ sync }) => !sync || sync.folder === folder);
  expect(left).toEqual([]);
});
