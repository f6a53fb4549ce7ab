// What differs when Sandpiper runs on Code.exe.
import { renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openUserTerminal } from '../../../extension/cli/user-terminal';
import { launcherFile, launcherScript } from '../../../extension/editor/launcher-script';
import { allowHostOf } from '../../../extension/sandbox/electron';
import { watchForEditorUpdate } from '../../../extension/service/editor-update';
import { temporaryFolder } from '../../support/folders';

test.each([
  [String.raw`\\wsl.localhost\Ubuntu\home\me`, ['wsl.localhost']],
  ['//NAS/projects/a', ['NAS', 'nas']],
  [String.raw`\\?\UNC\nas\projects`, ['nas']],
  [String.raw`\\?\C:\projects`, []],
  [String.raw`C:\projects`, []],
])('choosing %s allows the hosts %j', (folder, hosts) => {
  const allowed = (platform) => {
    const uncHostAllowlist = new Set<string>();
    allowHostOf(folder, { platform, uncHostAllowlist });
    return [...uncHostAllowlist];
  };
  expect([allowed('win32'), allowed('linux')]).toEqual([hosts, []]);
});

test("an update is noticed when the updater has put the service's own program aside", async () => {
  const folder = temporaryFolder({ 'Code.exe': '2', 'old_Code.exe': '1' });
  const execPath = path.join(folder, 'Code.exe');
  const onUpdate = vi.fn();
  expect(await watchForEditorUpdate(onUpdate, { platform: 'linux', execPath })).toBeUndefined();
  const watch = await watchForEditorUpdate(onUpdate, { platform: 'win32', execPath });
  onTestFinished(() => watch.dispose());
  renameSync(execPath, path.join(folder, 'old_Code.exe'));
  writeFileSync(execPath, '3');
  await expect.poll(() => onUpdate.mock.calls.length).toBe(1);
});

const home = String.raw`C:\Users\Tëst`;
const cli = String.raw`c:\Users\Tëst\.vscode\extensions\100%\cli.js`;

test("the launcher is ASCII whatever the user's name", () => {
  const site = { platform: 'win32', home, execPath: String.raw`C:\Program Files\Code.exe` } as const;
  expect(launcherFile(site)).toBe(
    String.raw`C:\Users\Tëst\AppData\Local\Microsoft\WindowsApps\sandpiper.cmd`,
  );
  expect(launcherScript(cli, site)).toMatch(/^[ -~\r\n]*$/);
  expect(launcherScript(cli, site)).toContain(
    String.raw`"C:\Program Files\Code.exe" "%USERPROFILE%\.vscode\extensions\100%%\cli.js" %*`,
  );
});

test('any other such path is read as UTF-8, and the code page is put back before the command runs', () => {
  const script = launcherScript(cli, {
    platform: 'win32',
    home,
    execPath: String.raw`D:\Программы\Code.exe`,
  });
  expect(script).toMatch(/ 65001 .*\r\n.*Программы.*\r\n.*chcp.com %SANDPIPER_CODE_PAGE% .*\r\n.* %\*\r\n$/);
});

test('only Code.exe looks for its console, and says what to do if it has none', () => {
  const streams = { stdin: { isTTY: false }, stdout: {} };
  const open = (platform, electron, isRedirected) =>
    openUserTerminal({ ...streams, platform, versions: { electron } }, () => isRedirected);
  expect(open('linux', '37.0.0', false).stdin).toBe(streams.stdin);
  expect(open('win32', undefined, false).stdin).toBe(streams.stdin);
  expect(open('win32', '37.0.0', true).stdin).toBe(streams.stdin);
  if (process.platform !== 'win32')
    expect(() => open('win32', '37.0.0', false)).toThrow('terminal in VS Code');
});
