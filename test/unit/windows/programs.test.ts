import { chmodSync, statSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { shellCommand } from '../../../extension/client/shell-command';
import { identifiedFolder } from '../../../extension/files/disk/entries';
import { createDisk } from '../../../extension/providers/v86/disk';
import { commandFor, root } from '../../../scripts/programs.mjs';
import { temporaryFolder } from '../../support/folders';

test('a path that ends in a backslash does not escape the quote after it', () => {
  expect(root).toBe(path.resolve(import.meta.dirname, '../../..'));
  expect(commandFor('C:\\My Node\\npm.cmd', ['--prefix', 'D:\\', 'x'], 'win32')).toEqual({
    argv: [String.raw`"C:\My Node\npm.cmd" "--prefix" "D:\\" "x"`],
    shell: true,
  });
  expect(commandFor('node.exe', ['D:\\'], 'win32')).toEqual({ argv: ['node.exe', 'D:\\'], shell: false });
});

test("on Windows a folder's identity leaves out its birth time, which some disks move", () => {
  const folder = temporaryFolder();
  expect(identifiedFolder(folder, 'win32').identity).toBe(`${statSync(folder, { bigint: true }).ino}:0`);
});

test("a task's command line goes to PowerShell where there is no sh", () => {
  expect(shellCommand('npm test', { posix: false })).toEqual([
    'powershell.exe',
    '-NoLogo',
    '-NoProfile',
    '-Command',
    'npm test',
  ]);
  for (const info of [{ posix: true }, {}, undefined])
    expect(shellCommand('make', info)).toEqual(['sh', '-c', 'make']);
});

test('a disk that Windows will not make sparse is made, with a warning that gives the reason', async () => {
  const script =
    '#!/bin/sh\ncase $3 in *exfat) echo "The volume does not support sparse files."; exit 1;; esac';
  const folder = temporaryFolder({ 'System32/fsutil.exe': script });
  chmodSync(path.join(folder, 'System32/fsutil.exe'), 0o755);
  vi.stubEnv('SystemRoot', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const create = (name, platform) => createDisk(path.join(folder, name), 2 ** 30, platform);
  expect(await create('ntfs', 'win32')).toBeUndefined();
  expect(await create('linux-exfat', 'linux')).toBeUndefined();
  expect(await create('exfat', 'win32')).toMatch(/full 1 GB.*does not support sparse files.*SANDPIPER_HOME/);
  expect(statSync(path.join(folder, 'exfat')).size).toBe(2 ** 30);
});
