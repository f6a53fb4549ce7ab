import { cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { launcherFile, launcherScript } from '../../extension/editor/launcher-script';
import { sandpiperIn } from './support/sandpiper';
import {
  builtCheckout,
  fromWindows,
  newFolder,
  NODE,
  runInConsole,
  toWindows,
  userHome,
} from './support/wine';

let checkout: string;
beforeAll(() => void (checkout = builtCheckout()));

/** Windows' Node under the editor's name. */
function editorIn(folder: string) {
  mkdirSync(folder, { recursive: true });
  cpSync(fromWindows(NODE), path.join(folder, 'Code.exe'));
  return toWindows(path.join(folder, 'Code.exe'));
}

function install(cli: string, execPath: string) {
  const site = { platform: 'win32', home: toWindows(userHome()), execPath } as const;
  const file = fromWindows(launcherFile(site));
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, launcherScript(cli, site));
  return path.win32.dirname(launcherFile(site));
}

// Wine's cmd reads a batch file in one code page whatever chcp says, so other folders that are not ASCII cannot be tried.
test("the launcher passes on arguments and the exit code, although the user's name is not ASCII", async () => {
  const { cli, env } = sandpiperIn(checkout);
  const WINEPATH = install(cli, editorIn(path.join(userHome(), 'AppData/Local/Programs/Microsoft VS Code')));
  const sandpiper = (...args) =>
    runInConsole(['cmd', '/c', 'sandpiper', ...args], { env: { ...env, WINEPATH } });
  const listing = sandpiper('ls', '--json');
  expect(await listing.code, listing.text()).toBe(0);
  expect(listing.text()).toContain('[]');
  const refusal = sandpiper('no such command');
  expect(await refusal.code).toBe(2);
  expect(refusal.text()).toContain("'no such command'");
});

test('shell reads the console although, as in Code.exe, its standard input is not connected', async () => {
  const sandpiper = sandpiperIn(checkout);
  await sandpiper.ok(['boot', '--name', 'box']);
  const folder = newFolder('electron');
  writeFileSync(
    path.join(folder, 'electron.cjs'),
    'Object.defineProperty(process.versions, "electron", { value: "37" })',
  );
  writeFileSync(path.join(folder, 'run.cmd'), '@node --require ./electron.cjs "%CLI%" shell box <nul\r\n');
  const shell = runInConsole(['cmd', '/c', 'run.cmd'], {
    cwd: folder,
    env: { ...sandpiper.env, CLI: sandpiper.cli },
  });
  await expect.poll(shell.text).toContain('workspace');
  shell.type('echo $((6 * 7))x\r');
  await expect.poll(shell.text).toContain('42x');
  shell.type('exit 7\r');
  expect(await shell.code).toBe(7);
});

test("the service stops in good order when VS Code's updater puts Code.exe aside", async () => {
  const folder = newFolder('VS Code');
  const sandpiper = sandpiperIn(checkout, editorIn(folder));
  await sandpiper.ok(['boot', '--name', 'box']);
  await sandpiper.sh('echo kept > ~/note');
  renameSync(path.join(folder, 'Code.exe'), path.join(folder, 'old_Code.exe'));
  editorIn(folder);
  await expect.poll(async () => (await sandpiper.json(['service', 'status'])).running).toBe(false);
  expect(readFileSync(path.join(sandpiper.home, 'service.log'), 'utf8')).toMatch(
    /being updated.*\n.*Stopped/,
  );
  expect(await sandpiper.sh('cat ~/note')).toBe('kept\n');
});
