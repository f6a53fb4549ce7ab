import { readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { readFiles, writeFiles } from '../support/folders';
import { sandpiperIn } from './support/sandpiper';
import { builtCheckout, newFolder, NODE, runInConsole, toWindows } from './support/wine';

let checkout: string;
beforeAll(() => void (checkout = builtCheckout()));

async function booted(files, ...flags: string[]) {
  const [sandpiper, folder] = [sandpiperIn(checkout), newFolder('project')];
  writeFiles(folder, files);
  const boot = await sandpiper.run(['boot', '--name', 'box', '--sync', '.', ...flags], { cwd: folder });
  expect(boot.code, boot.stderr).toBe(0);
  return { sandpiper, folder, boot };
}

test('v86 boots, runs commands, syncs both ways, outlives its service, and is destroyed', async () => {
  const { sandpiper, folder, boot } = await booted({ 'src/é.txt': 'one\r\n', old: 'x', kept: 'y' });
  // Wine's fsutil has no such command.
  expect(boot.stderr).toContain('takes its full 4 GB');
  expect(await sandpiper.sh('cat src/é.txt; mkdir out; echo two > out/new; echo z > kept')).toBe('one\r\n');
  expect(readFiles(folder)).toEqual({ 'src/é.txt': 'one\r\n', old: 'x', kept: 'z\n', 'out/new': 'two\n' });
  rmSync(path.join(folder, 'old'));
  writeFiles(folder, { 'out/new': 'three' });
  expect(await sandpiper.sh('ls; cat out/new')).toBe('kept\nout\nsrc\nthree');
  expect(
    await sandpiper.run(['exec', 'box', '--', 'sh', '-c', 'cat; exit 9'], { input: 'piped' }),
  ).toMatchObject({ code: 9, stdout: 'piped' });
  await sandpiper.ok(['undo', 'box', 'kept']);
  expect(readFiles(folder).kept).toBe('y');

  await sandpiper.ok(['checkpoint', 'box', 'first']);
  expect(await sandpiper.ok(['service', 'stop'])).toBe('Stopped the service\n');
  expect(await sandpiper.sh('cat out/new')).toBe('three');
  await sandpiper.ok(['destroy', 'box', '--yes']);
  expect(await sandpiper.json(['ls'])).toEqual([]);
  expect(readdirSync(path.join(sandpiper.home, 'sandboxes'))).toEqual([]);
  expect(await sandpiper.ok(['service', 'stop'])).toBe('Stopped the service\n');
  expect(readFileSync(path.join(sandpiper.home, 'service.log'), 'utf8')).not.toMatch(/Fault|Unexpected/);
});

test('scripts run, CRLF is named, and what Windows cannot hold is skipped', async () => {
  const { sandpiper, folder } = await booted({
    configure: '#!/bin/sh\necho ok\n',
    'dos.sh': '#!/bin/sh\r\n',
  });
  expect(await sandpiper.ok(['exec', 'box', '--', './configure'])).toBe('ok\n');
  expect((await sandpiper.run(['exec', 'box', '--', './dos.sh'])).stderr).toContain('Windows line endings');
  await sandpiper.sh('touch a:b nul.txt dot. CONFIGURE; ln -s configure link');
  const { skipped, failed } = await sandpiper.json(['sync', 'box']);
  expect(skipped.map(({ path }) => path)).toEqual(['CONFIGURE', 'a:b', 'dot.', 'link', 'nul.txt']);
  expect(failed).toEqual([]);
  expect(readdirSync(folder).sort()).toEqual(['configure', 'dos.sh']);
});

test('a change waits while a Windows program has the file open', async () => {
  const { sandpiper, folder } = await booted({ 'app.log': 'old' });
  const script =
    'fs.openSync("app.log", "a"); console.log("open"); process.stdin.once("data", () => process.exit())';
  const holder = runInConsole([NODE, '-e', script], { cwd: folder });
  await expect.poll(holder.text).toContain('open');
  const { stderr } = await sandpiper.run(['exec', 'box', '--', 'sh', '-c', 'printf new > app.log']);
  expect(stderr).toContain('is being written by a program on this computer');
  expect(readFiles(folder)).toEqual({ 'app.log': 'old' });
  holder.type('\r');
  await expect.poll(() => readFiles(folder)).toEqual({ 'app.log': 'new' });
});

test('shell is interactive in a console', async () => {
  const { sandpiper, folder } = await booted({});
  const shell = runInConsole([NODE, sandpiper.cli, 'shell', 'box'], { env: sandpiper.env });
  await expect.poll(shell.text).toContain('workspace');
  shell.type('echo typed > note\r');
  await expect.poll(() => readFiles(folder)).toEqual({ note: 'typed\n' });
  shell.type('exit 7\r');
  expect(await shell.code).toBe(7);
});

test('local runs a Windows program in a copy of the folder, syncs back, and is destroyed', async () => {
  const { sandpiper, folder } = await booted({ 'src/a': '1' }, '--provider', 'local');
  const script = 'fs.copyFileSync("a", "b"); console.log(process.platform)';
  expect(await sandpiper.ok(['exec', 'box', '--cwd', 'src', '--', 'node', '-e', script])).toBe('win32\n');
  expect(readFiles(folder)).toEqual({ 'src/a': '1', 'src/b': '1' });
  expect(await sandpiper.json(['ls'])).toMatchObject([{ posix: false, sync: { folder: toWindows(folder) } }]);
  await sandpiper.ok(['destroy', 'box', '--yes']);
  expect(readdirSync(path.join(sandpiper.home, 'sandboxes'))).toEqual([]);
});

test('service stop succeeds every time', async () => {
  const sandpiper = sandpiperIn(checkout);
  for (let round = 0; round < 5; round++) {
    await sandpiper.ok(['ls']);
    expect(await sandpiper.ok(['service', 'stop'])).toBe('Stopped the service\n');
  }
});
