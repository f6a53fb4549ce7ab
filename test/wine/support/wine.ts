// Runs Windows programs. Paths are this computer's, unless they have been through `toWindows`.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, cpSync, existsSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { spawn as spawnOnTerminal } from '@lydell/node-pty';

export const ROOT = path.resolve(import.meta.dirname, '../../..');
export const NODE = String.raw`C:\Program Files\nodejs\node.exe`;
/** With a space, and a letter that is not ASCII. */
const USER = 'Tëst User';

export function parts(): Record<'node' | 'modules' | 'libraries', string> {
  if (!process.env.SANDPIPER_WINE_PARTS) throw new Error('Run these tests with "npm run test:wine".');
  return JSON.parse(process.env.SANDPIPER_WINE_PARTS);
}

export const driveC = () => path.join(process.env.SANDPIPER_WINE_PREFIX, 'drive_c');
export const userHome = () => path.join(driveC(), 'users', USER);
export const toWindows = (file: string) => path.win32.join('C:', path.relative(driveC(), file));
export const fromWindows = (file: string) =>
  path.join(driveC(), file.slice('C:'.length).replaceAll('\\', '/'));

/** Nothing else of ours gets in, so no program there knows of a registry or a proxy. */
export function environment(more = {}) {
  return {
    PATH: process.env.PATH,
    HOME: process.env.SANDPIPER_WINE_PREFIX,
    USER,
    LANG: 'C.UTF-8',
    NO_COLOR: '1',
    WINEPREFIX: process.env.SANDPIPER_WINE_PREFIX,
    WINEPATH: path.win32.dirname(NODE),
    WINEDEBUG: '-all',
    // It would offer to download .NET and a browser engine, and add entries to this computer's menus.
    WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe=',
    ...more,
  };
}

/**
 * Every Wine program is started through this, with nothing writable but the prefix. Wine shows a link of Linux's as
 * its target, so deleting a folder there deletes what its links lead to.
 */
export function confined(...argv: string[]): [string, string[]] {
  const prefix = process.env.SANDPIPER_WINE_PREFIX;
  // They all find their server through /tmp.
  const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', path.join(prefix, 'tmp'), '/tmp'];
  return ['bwrap', [...mounts, '--bind', prefix, prefix, '--cap-drop', 'ALL', '--', ...argv]];
}

export function newFolder(name: string) {
  return mkdtempSync(path.join(userHome(), `${name} `));
}

/** What git would check out, with Windows' packages. */
export function checkout() {
  const folder = newFolder('checkout');
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  for (const file of execFileSync('git', listing, { cwd: ROOT, encoding: 'utf8' })
    .split('\0')
    .filter(Boolean))
    if (existsSync(path.join(ROOT, file))) cpSync(path.join(ROOT, file), path.join(folder, file));
  execFileSync('cp', ['-al', parts().modules, folder]);
  return folder;
}

/** With the bundles and the guest image that were built here. */
export function builtCheckout() {
  const folder = checkout();
  cpSync(path.join(ROOT, 'dist'), path.join(folder, 'dist'), { recursive: true, dereference: true });
  return folder;
}

interface RunOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string;
}

/** Its streams are files, since Windows' Node cannot use a pipe of Linux's. */
export async function run(argv: string[], { cwd = userHome(), env, input = '' }: RunOptions = {}) {
  const streams = mkdtempSync(path.join(process.env.SANDPIPER_WINE_PREFIX, 'streams-'));
  const [stdin, stdout, stderr] = ['in', 'out', 'err'].map((name) => path.join(streams, name));
  writeFileSync(stdin, input);
  const stdio = [openSync(stdin, 'r'), openSync(stdout, 'w'), openSync(stderr, 'w')];
  const child = spawn(...confined('wine', ...argv), { cwd, env: environment(env), stdio });
  stdio.forEach((descriptor) => closeSync(descriptor));
  const [code] = await once(child, 'exit');
  return { code, stdout: readFileSync(stdout, 'utf8'), stderr: readFileSync(stderr, 'utf8') };
}

/** In a console, which Wine makes of a terminal. */
export function runInConsole(argv: string[], { cwd = userHome(), env }: RunOptions = {}) {
  const pty = spawnOnTerminal(...confined('wine', ...argv), {
    cwd,
    env: environment(env),
    cols: 120,
    rows: 30,
  });
  let output = '';
  pty.onData((text) => (output += text));
  return {
    type: (keys: string) => pty.write(keys),
    text: () => stripVTControlCharacters(output),
    code: new Promise((resolve) => pty.onExit(({ exitCode }) => resolve(exitCode))),
  };
}
