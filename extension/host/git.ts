// Asks git about a repository, without letting the repository run anything.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { devNull } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';

export function isInRepository(folder: string): boolean {
  const parent = path.dirname(folder);
  return existsSync(path.join(folder, '.git')) || (parent !== folder && isInRepository(parent));
}

/** How to start git in this folder so that it runs nothing that the repository configures. */
export function inertGit(folder: string) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.toUpperCase().startsWith('GIT_'));
  // Reading the index would start `core.fsmonitor`, moving a branch would run a hook, and in a partial clone
  // any command could fetch, by a transport of the repository's choosing.
  const settings = ['core.fsmonitor=', `core.hooksPath=${devNull}`, 'safe.bareRepository=explicit'];
  const env = {
    ...Object.fromEntries(inherited),
    GIT_ALLOW_PROTOCOL: '',
    GIT_NO_LAZY_FETCH: '1',
    GIT_OPTIONAL_LOCKS: '0',
  };
  return {
    prefix: ['-C', folder, '--no-pager', ...settings.flatMap((setting) => ['-c', setting])],
    // Windows looks for a program in the working folder first, where a sandbox could have put a git.exe.
    options: { cwd: path.dirname(process.execPath), env, windowsHide: true },
  };
}

/** What a command that only reads prints. */
export async function askGit(folder: string, args: string[]): Promise<string> {
  const { prefix, options } = inertGit(folder);
  // These say where the user's own configuration is, and not which repository is meant.
  const { GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM } = process.env;
  const { stdout } = await promisify(execFile)('git', [...prefix, ...args], {
    ...options,
    env: { ...options.env, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM },
    maxBuffer: 2 ** 28,
    timeout: 30_000,
  });
  return stdout;
}
