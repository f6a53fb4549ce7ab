import path from 'node:path';
import { SandpiperError } from '../sandbox/errors';
import { isWorkspacePath } from '../sandbox/paths';

/** A path as people type it, with "./" or a slash at its end, relative to the workspace. */
export function workspacePath(given: string): string {
  const normal = path.posix.normalize(given.replaceAll(path.sep, '/')).replace(/(?<=.)\/$/, '');
  if (normal === '.') return '';
  if (isWorkspacePath(normal)) return normal;
  throw new SandpiperError(
    'usage',
    `${given} is not in the workspace. Give a path relative to the synced folder.`,
  );
}
