import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { MCP_FORMAT } from '../../extension/service/features/mcp';
import { readStored } from '../../extension/sandbox/stored';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';
import { startAgent, startNamedAgent } from '../support/mcp';
import { listening } from '../support/network/rig';

const sandpiper = new Sandpiper().warmed();
afterAll(() => sandpiper.dispose());

const TOOLS =
  'act boot changes diff edit exec list observe output ports read sandboxes search start stop write'.split(
    ' ',
  );

const boot = (name, ...flags) => sandpiper.ok(['boot', '--provider', 'local', '--name', name, ...flags]);

test('an agent boots a VM, edits a file and runs it, and the change waits for review', async () => {
  const folder = temporaryFolder({ 'tool.sh': 'echo old\n' });
  const { client, use, tools } = await startAgent(sandpiper.home, folder);
  expect(await tools()).toEqual([...TOOLS, 'checkpoint', 'rollback'].sort());
  expect(await use('exec', { command: 'true' })).toMatch(/^ERROR.*boot first/);

  const [, name] = /^Booted (.*)\.$/m.exec(await use('boot'));
  expect(await use('read', { path: 'tool.sh' })).toBe('echo old\n');
  await use('write', { path: 'tool.sh', content: 'uname -m\n' });
  await use('write', { path: './deep/er/new', content: 'é' });
  expect(await use('exec', { command: 'sh tool.sh; exit 4' })).toMatch(/^exit code: 4\nstdout:\ni686\n/);
  expect(await use('list')).toBe('deep/\ntool.sh');
  expect(await use('checkpoint', { label: 'edited' })).toBe('Saved.');
  await use('edit', { path: 'tool.sh', oldText: '-m', newText: '-s' });
  expect(await use('rollback', { label: 'edited' })).toMatch(/^Rolled back[^]*held modify tool.sh/);
  expect(await use('search', { text: 'uname', names: '*.sh' })).toBe('tool.sh:1: uname -m');
  expect(await use('changes')).toContain('held modify tool.sh');

  await client.close();
  expect(readFiles(folder)).toEqual({ 'tool.sh': 'echo old\n' });
  expect(await sandpiper.json(['changes', name])).toContainEqual(
    expect.objectContaining({ path: 'tool.sh', kind: 'held' }),
  );
  await sandpiper.ok(['destroy', name, '--force']);
});

test('an agent takes a project from a red test to a green one, and commits, with no step by the user', async () => {
  const source = 'exports.add = (a, b) => a - b;\nexports.sub = (a, b) => a - b;\n';
  const folder = temporaryFolder({
    'lib/math.js': source,
    '.env.test': 'KEY=1\n',
    'test.js': "require('assert').equal(require('./lib/math').add(2, 3), 5);\n",
  });
  const git =
    'git init -qb main && git add . && git -c user.name=A -c user.email=a@example.com commit -qm start';
  execFileSync('sh', ['-c', git], { cwd: folder });
  const host = `127.0.0.1:${await listening(createServer())}`;
  const { client, use, tools } = await startAgent(
    sandpiper.home,
    folder,
    '--provider',
    'local',
    '--allow',
    host,
  );
  expect(client.getInstructions()).toContain('wait for review');
  expect(await tools()).toEqual(TOOLS);
  const booted = await use('boot');
  expect(booted).toContain('Tell the user: The history holds .env.test');
  for (const fact of [/System: Linux/, /Installed:.* node \(v\d/, /Git: on .*main/, `reach only ${host}.`])
    expect(booted).toMatch(fact);

  expect(await use('exec', { command: 'node test.js' })).toMatch(/^exit code: 1[^]*-1 == 5/);
  expect(await use('search', { text: 'exports\\.a\\w+', regex: true, path: '/workspace/lib' })).toMatch(
    /^lib\/math.js:1: [^\n]*$/,
  );
  const file = { path: '/workspace/lib/math.js' };
  expect(await use('read', { ...file, lines: 1 })).toBe(
    '1\texports.add = (a, b) => a - b;\n[1 more line: read on with line 2]',
  );
  expect(await use('edit', { ...file, oldText: 'a - b', newText: 'a + b' })).toMatch(/^ERROR.*lines 1 and 2/);
  await use('edit', { ...file, oldText: 'a - b;\nexports', newText: 'a + b;\nexports' });
  expect(await use('exec', { command: '[[ -n $BASH_VERSION ]] && node test.js' })).toBe(
    'exit code: 0\nstdout:\n\nstderr:\n',
  );
  expect(await use('diff')).toContain('-exports.add = (a, b) => a - b;\n+exports.add = (a, b) => a + b;\n');
  expect(await use('exec', { command: 'git commit -qam fix && git log --format=%s' })).toContain(
    'fix\nstart\n',
  );
  expect(await use('exec', { command: 'git show --name-only --format=' })).toContain(
    'stdout:\nlib/math.js\n\n',
  );
  expect(readFileSync(path.join(folder, 'lib/math.js'), 'utf8')).toBe(source);
});

test('a background command gives its output and its ports, and stops', async () => {
  const server = `require('http').createServer((q, a) => (console.log('got', q.url), a.end()))
    .listen(4321, () => console.log('ready'))`;
  const { use } = await startAgent(
    sandpiper.home,
    temporaryFolder({ 'server.js': server }),
    '--provider',
    'local',
  );
  await use('boot');
  expect(await use('start', { command: 'node server.js', waitFor: 'ready' })).toMatch(
    /^id: 1\nrunning\nports.*: 4321\noutput:\nready\n$/,
  );
  await use('exec', { command: "printf 'GET /a HTTP/1.0\\r\\n\\r\\n' > /dev/tcp/127.0.0.1/4321" });
  expect(await use('output', { id: 1, waitFor: 'got' })).toMatch(/output:\ngot \/a\n$/);
  expect(await use('stop', { id: 1 })).toContain('stopped');
  expect(await use('ports')).toBe('None.');

  const flood = {
    command: 'seq 100000; echo mark; seq 100000; sleep 999',
    waitFor: 'mark',
    waitSeconds: 999,
  };
  expect(await use('start', flood)).toContain('running');
  expect(await use('start', { command: 'exit 7', waitSeconds: 60 })).toContain('exit code: 7');
  expect(await use('output', { id: 9 })).toMatch(/^ERROR.*Running: 2 /);
});

test("a restarted server finds its sandbox again, but neither a running server's nor another agent's", async () => {
  const [own, folder] = [Sandpiper.forTest(), temporaryFolder()];
  const start = (agent: string) => startNamedAgent(agent, own.home, folder, '--provider', 'local');
  const first = await start('one');
  await first.use('boot');
  await first.use('write', { path: 'work', content: 'kept' });
  const [second, other] = await Promise.all([start('one'), start('other')]);
  expect(await second.use('read', { path: 'work' })).toMatch(/^ERROR.*boot first/);

  await first.client.close();
  await expect.poll(() => second.use('sandboxes')).toContain('the default');
  await second.client.close();
  await own.ok(['service', 'stop']);
  expect(await other.use('sandboxes')).toBe('None. Call boot.');
  expect(await (await start('one')).use('read', { path: 'work' })).toBe('kept');
});

test("the file that names a sandbox's agent opens in format 1", async () => {
  const sample = path.join(import.meta.dirname, '../fixtures/stored/mcp-1/mcp.json');
  expect(await readStored(sample, MCP_FORMAT)).toEqual({ client: 'sample' });
});

test('output is bounded, and paths stay in the workspace', async () => {
  const { use } = await startAgent(sandpiper.home, temporaryFolder(), '--provider', 'local');
  await use('boot');
  const flood = await use('exec', { command: 'seq 1000000 | tee numbers' });
  expect(flood.length).toBeLessThan(25_000);
  expect(flood).toMatch(/\n1\n2\n[^]*bytes left out[^]*\n1000000\n/);
  expect(await use('read', { path: 'numbers' })).toMatch(/read on with offset 24000\]$/);
  expect(await use('read', { path: '../etc/passwd' })).toMatch(/^ERROR.*not in the workspace/);
  for (const outside of ['/etc', '/workspace/../etc', '/workspaces'])
    expect(await use('list', { path: outside })).toMatch(/^ERROR.*not in the workspace/);
  expect(await use('search', { text: '1' })).toMatch(/narrow the search.*$/);
  expect(await use('diff')).toMatch(/read on with offset 24000\]$/);

  await use('write', { path: 'node_modules/x/run', content: 'one\n' });
  await use('exec', { command: 'chmod +x node_modules/x/run' });
  const edit = (oldText, newText) => use('edit', { path: 'node_modules/x/run', oldText, newText });
  await Promise.all([edit('o', 'ech0 '), edit('ne', 'two')]);
  expect(await use('search', { path: 'node_modules' })).toBe('node_modules/x/run');
  expect(await use('search', { text: 'two' })).toBe('None.');
  expect(await use('search', { text: 'two', path: 'typo' })).toBe('ERROR typo does not exist.');
  expect(await use('exec', { command: 'test -x node_modules/x/run && cat "$_"' })).toContain('ech0 two');
});

test('it can use only what it booted or was given: isolated, in review mode, and synced with its folder', async () => {
  const folder = temporaryFolder();
  const reviewed = ['--sync', folder, '--sync-mode', 'review'];
  await boot('given', ...reviewed);
  await boot('private', ...reviewed);
  await boot('open', '--sync', folder);
  await boot('bare', ...reviewed, '-o', 'isolate=false');
  await boot('elsewhere', '--sync', temporaryFolder(), '--sync-mode', 'review');
  for (const [name, why] of Object.entries({
    open: 'review mode',
    bare: 'not isolated',
    elsewhere: 'not synced',
  })) {
    const result = await sandpiper.run(['mcp', '--sandbox', name], { cwd: folder });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
  }

  const { use } = await startAgent(sandpiper.home, folder, '--sandbox', 'given');
  expect(await use('exec', { command: 'true' })).toMatch(/^exit code: 0/);
  expect(await use('exec', { sandbox: 'private', command: 'true' })).toMatch(/^ERROR/);
  await sandpiper.ok(['destroy', 'given', '--yes']);
  await boot('given', ...reviewed);
  expect(await use('exec', { sandbox: 'given', command: 'true' })).toMatch(/^ERROR/);
});
