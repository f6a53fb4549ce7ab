// Asks git which files it tracks, without letting the repository run anything.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { hasCode } from '../sandbox/errors';

function isInRepository(folder: string): boolean {
  const parent = path.dirname(folder);
  return existsSync(path.join(folder, '.git')) || (parent !== folder && isInRepository(parent));
}

/** Workspace paths. None outside a repository, or where git is not installed. */
export async function trackedFiles(folder: string): Promise<string[]> {
  if (!isInRepository(folder)) return [];
  const inherited = Object.entries(process.env).filter(([name]) => !name.toUpperCase().startsWith('GIT_'));
  // Reading the index would start `core.fsmonitor`, and in a partial clone it could fetch, by a transport
  // of the repository's choosing.
  const env = {
    ...Object.fromEntries(inherited),
    GIT_ALLOW_PROTOCOL: '',
    GIT_NO_LAZY_FETCH: '1',
    GIT_OPTIONAL_LOCKS: '0',
  };
  const settings = ['core.fsmonitor=', 'safe.bareRepository=explicit'].flatMap((setting) => ['-c', setting]);
  try {
    const { stdout } = await promisify(execFile)(
      'git',
      ['-C', folder, '--no-pager', ...settings, 'ls-files', '-z', '--cached'],
      {
        // Windows looks for a program in the working folder first, where a sandbox could have put a git.exe.
        cwd: path.dirname(process.execPath),
        env,
        maxBuffer: 2 ** 28,
        timeout: 30_000,
        windowsHide: true,
      },
    );
    return stdout.split('\0').filter(Boolean);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return [];
    throw error;
  }
}
