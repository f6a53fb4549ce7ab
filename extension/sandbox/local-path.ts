import path from 'node:path';

/** Where `inner` lies in a folder of this computer: "" for the folder itself, and undefined outside it. */
export function pathInside(folder: string, inner: string): string | undefined {
  const relative = path.relative(folder, inner);
  return relative.split(path.sep)[0] === '..' || path.isAbsolute(relative) ? undefined : relative;
}

export function holds(folder: string, inner: string): boolean {
  return pathInside(folder, inner) !== undefined;
}
