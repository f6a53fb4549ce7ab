import { execFileSync } from 'node:child_process';
import { temporaryFolder } from '../folders';

export const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', args, { cwd, stdio: 'pipe', encoding: 'utf8' }).trimEnd();

/** Makes the folder a repository, with all that it holds in one commit. */
export function commitAll(folder: string) {
  git(folder, 'init', '-q', '-b', 'trunk');
  git(folder, 'config', 'user.name', 'Tests');
  git(folder, 'config', 'user.email', 'tests@sandpiper.invalid');
  git(folder, 'add', '.');
  git(folder, 'commit', '-qm', 'first');
  return folder;
}

export const repositoryWith = (files: Record<string, string>) => commitAll(temporaryFolder(files));
