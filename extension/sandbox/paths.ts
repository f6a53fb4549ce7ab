// A workspace path is relative to the workspace root and uses "/". The root itself is "".
import { FileError } from './errors';

/** Files that are still being written start with this. Whatever a kill leaves of them is swept by sync. */
export const TEMPORARY_PREFIX = '.sandpiper-tmp-';

/** Somewhere in a path: an empty name, a dot or two, or a NUL. */
const NOT_A_NAME = /(?:^|\/)\.{0,2}(?:\/|$)|\0/;

export function isName(name: string): boolean {
  return !name.includes('/') && !NOT_A_NAME.test(name);
}

export function isWorkspacePath(path: string): boolean {
  return path === '' || !NOT_A_NAME.test(path);
}

export function checkedPath(path: string): string {
  if (!isWorkspacePath(path)) throw new FileError('bad-name', path);
  return path;
}

export function joinPath(folder: string, name: string): string {
  return folder === '' ? name : `${folder}/${name}`;
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

/** The folders above a path, nearest first, without the root. */
export function ancestorsOf(path: string): string[] {
  const ancestors = [];
  for (let folder = parentOf(path); folder !== ''; folder = parentOf(folder)) ancestors.push(folder);
  return ancestors;
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** Whether `path` is `folder` or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}
