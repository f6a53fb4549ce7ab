import { afterAll, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';
import { startAgent } from '../support/mcp';

const sandpiper = new Sandpiper().warmed();
afterAll(() => sandpiper.dispose());

const boot = (name, ...flags) => sandpiper.ok(['boot', '--provider', 'local', '--name', name, ...flags]);

test('an agent boots a VM, edits a file and runs it, and the change waits for review', async () => {
  const folder = temporaryFolder({ 'tool.sh': 'echo old\n' });
  const { client, use } = await startAgent(sandpiper.home, folder);
  const tools = (await client.listTools()).tools.map(({ name }) => name);
  expect(tools.sort()).toEqual(['boot', 'changes', 'checkpoint', 'exec', 'list', 'read', 'write']);
  expect(await use('exec', { command: 'true' })).toMatch(/^ERROR.*boot first/);

  const [, name] = /^Booted (.*)\.$/.exec(await use('boot'));
  expect(await use('read', { path: 'tool.sh' })).toBe('echo old\n');
  await use('write', { path: 'tool.sh', content: 'uname -m\n' });
  await use('write', { path: './deep/er/new', content: 'é' });
  expect(await use('exec', { command: 'sh tool.sh; exit 4' })).toMatch(/^exit code: 4\nstdout:\ni686\n/);
  expect(await use('list')).toBe('deep/\ntool.sh');
  expect(await use('checkpoint', { label: 'edited' })).toBe('Saved.');
  expect(await use('changes')).toContain('held modify tool.sh');

  await client.close();
  expect(readFiles(folder)).toEqual({ 'tool.sh': 'echo old\n' });
  expect(await sandpiper.json(['changes', name])).toContainEqual(
    expect.objectContaining({ path: 'tool.sh', kind: 'held' }),
  );
  await sandpiper.ok(['destroy', name, '--force']);
});

test('output is bounded, and paths stay in the workspace', async () => {
  const { use } = await startAgent(sandpiper.home, temporaryFolder(), '--provider', 'local');
  await use('boot');
  const flood = await use('exec', { command: 'seq 1000000 | tee numbers' });
  expect(flood.length).toBeLessThan(25_000);
  expect(flood).toMatch(/\n1\n2\n[^]*bytes left out[^]*\n1000000\n/);
  expect(await use('read', { path: 'numbers' })).toMatch(/read on with offset 24000\]$/);
  expect(await use('read', { path: '../etc/passwd' })).toMatch(/^ERROR.*not in the workspace/);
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
