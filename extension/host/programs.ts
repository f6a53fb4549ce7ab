import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';

/** The folders of a PATH. Relative ones are left out, since they would mean the workspace. */
export function searchFolders(searchPath = ''): string[] {
  return searchPath.split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

export function findProgram(name: string, searchPath: string | undefined): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  return searchFolders(searchPath)
    .map((folder) => path.join(folder, file))
    .find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
