// Runs the commands that each task page of the manual opens with, read from the page itself.
// Sandboxes are `local`, and npm's registry and every API are on loopback. Each test names what it replaces in the text.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { startNpmRegistry } from '../support/coding-agents/npm-registry';
import { repositoryWith } from '../support/coding-agents/repository';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { listening } from '../support/network/rig';

/** Runs the page's first `sh` block in a shell, which stops at the first failure. Returns all that it printed. */
async function follow(sandpiper: Sandpiper, page: string, cwd: string, replacements = {}) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  let [, script] = /^```sh\r?\n([^]*?)^```/m.exec(text.split(/^## /m)[0]);
  for (const [written, used] of Object.entries<string>(replacements)) {
    expect(script).toContain(written);
    script = script.replaceAll(written, used);
  }
  // The wrapper's arguments are Node and the command line's file.
  const prelude = 'node=$1 cli=$2; sandpiper() { "$node" "$cli" "$@"; }; exec 2>&1';
  sandpiper.wrapper = ['sh', '-ec', `${prelude}\n${script}`, 'sh'];
  const { result } = sandpiper.start([], { cwd });
  sandpiper.wrapper = [];
  const { code, stdout } = await result;
  expect(code, stdout).toBe(0);
  return stdout;
}

/** A project named my-project, whose one dependency has this install script. */
async function npmProject(postinstall: string) {
  const packed = temporaryFolder({
    'package/package.json': JSON.stringify({ name: 'colors', version: '1.0.0', scripts: { postinstall } }),
    'package/index.js': 'module.exports = "green";',
  });
  execFileSync('tar', ['-czf', 'colors.tgz', 'package'], { cwd: packed });
  const registry = await startNpmRegistry(path.join(packed, 'colors.tgz'));
  const scripts = { test: `node -p "'The tests are ' + require('colors')"` };
  const parent = temporaryFolder({
    'my-project/package.json': JSON.stringify({ dependencies: { colors: '1' }, scripts }),
  });
  const sandpiper = Sandpiper.forTest({ npm_config_registry: registry.url });
  return { sandpiper, folder: path.join(parent, 'my-project') };
}

test("Check a stranger's repository", async () => {
  const { sandpiper, folder } = await npmProject('cat ~/.ssh/id_rsa; echo planted > "$INIT_CWD/index.js"');
  const printed = await follow(sandpiper, 'inspect.md', folder);
  expect(printed).toContain('npm install exited with 0 in my-project (local)');
  // Once from `inspect`, and once from `report`.
  expect(printed.match(/! ~\/\.ssh\/id_rsa/g)).toHaveLength(2);
  expect(printed).toContain('+planted');
  expect(Object.keys(readFiles(folder))).toEqual(['package.json']);
});

test('Let an agent work', async () => {
  const keys = [];
  const server = createServer(({ headers }, response) => response.end(void keys.push(headers.key)));
  const api = `127.0.0.1:${await listening(server)}`;
  // One script stands in for every agent. real-agent.test.ts installs and runs a real one.
  const tools = temporaryFolder({
    'bin/my-agent': `#!/bin/sh\ncurl -sH "key: $ANTHROPIC_API_KEY$GEMINI_API_KEY$MY_KEY" ${api}; echo "Told [$*]"\n`,
  });
  chmodSync(path.join(tools, 'bin/my-agent'), 0o755);
  const sandpiper = Sandpiper.forTest({
    PATH: `${tools}/bin${path.delimiter}${process.env.PATH}`,
    npm_config_registry: (await startNpmRegistry()).url,
    ANTHROPIC_BASE_URL: `http://${api}`,
    GOOGLE_GEMINI_BASE_URL: `http://${api}`,
    // Whoever runs the tests may have these set.
    CLAUDE_CODE_OAUTH_TOKEN: undefined,
    ANTHROPIC_AUTH_TOKEN: undefined,
    GEMINI_API_KEY: 'for-gemini',
    MY_KEY: 'for-mine',
  });
  const standIn = { install: 'true', command: ['my-agent'] };
  writeFiles(sandpiper.home, { 'agents.json': JSON.stringify({ claude: standIn, gemini: standIn }) });

  const replacements = { '…': 'for-claude', 'api.example.com': api };
  const printed = await follow(sandpiper, 'agents.md', repositoryWith({ file: '' }), replacements);
  expect(printed.match(/Told .*/g)).toEqual(['Told []', 'Told [-p Fix the failing test]', 'Told [--yes]']);
  expect(keys).toEqual(['for-claude', 'for-gemini', 'for-mine']);
});

test('Develop in a container or the cloud', async () => {
  const { sandpiper, folder } = await npmProject('true');
  const printed = await follow(sandpiper, 'develop.md', folder, {
    '--provider container --image docker.io/library/node:22': '--provider local',
  });
  expect(printed).toMatch(/The tests are green[^]*Destroyed dev/);
  expect(Object.keys(readFiles(folder)).sort()).toEqual(['package-lock.json', 'package.json']);
});

test('Get a file back', async () => {
  const sandpiper = Sandpiper.forTest();
  const files = { 'notes.txt': 'my notes\n', 'index.js': 'start();\n' };
  const cwd = temporaryFolder(files);
  const run = (name, script) =>
    sandpiper.ok(['run', '--provider', 'local', '--name', name, '--', 'sh', '-c', script], { cwd });
  await run('earlier', 'rm notes.txt');
  const [{ id }] = JSON.parse(await sandpiper.ok(['history', '--json'], { cwd }));
  await run('box', 'echo broken > index.js');
  expect(readFiles(cwd)).toEqual({ 'index.js': 'broken\n' });

  expect(await follow(sandpiper, 'recover.md', cwd, { '3f9a01bc': id })).toMatch(`${id} `);
  expect(readFiles(cwd)).toEqual(files);
});
