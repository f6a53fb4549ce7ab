import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { findProgram } from './programs.mjs';

const MAC_LAUNCHER = '/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code';

/** Where the application lies, seen from its launcher's folder: Linux, Snap, Windows, and macOS new and old. */
const EXECUTABLES = [
  '../code',
  '/snap/code/current/usr/share/code/code',
  '../Code.exe',
  '../../../MacOS/Code',
  '../../../MacOS/Electron',
];

function hasDisplay() {
  return process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

/** The `code` command, if VS Code is installed and can show a window. */
export function findDesktopCode() {
  if (!hasDisplay()) return undefined;
  return findProgram('code') ?? (existsSync(MAC_LAUNCHER) ? MAC_LAUNCHER : undefined);
}

/** The application itself. Unlike `code`, it stays in the foreground and has the tests' exit code. */
export function findDesktopExecutable() {
  const launcher = findDesktopCode();
  if (!launcher) return undefined;
  const folder = path.dirname(realpathSync(launcher));
  return EXECUTABLES.map((name) => path.resolve(folder, name)).find((file) => existsSync(file));
}

/** Without an installation, @vscode/test-electron downloads one. */
export function canHaveDesktop() {
  return Boolean(findDesktopExecutable() || (process.env.SANDPIPER_DOWNLOAD_VSCODE && hasDisplay()));
}
