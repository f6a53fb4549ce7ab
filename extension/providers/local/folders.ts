import { chmod, lstat, mkdir, readdir, rename, rmdir, unlink, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { hasCode } from '../../sandbox/errors';
import type { SandboxRef } from '../../sandbox/provider';

/** Half of the shortest limit on a path's length, which is macOS's. */
const MAX_PATH_BYTES = 512;

export interface Folders {
  /** Holds all that is below. The sandbox is not shown this folder itself. */
  all: string;
  workspace: string;
  home: string;
  settings: string;
  staging: string;
  canary: string;
  /** The copies of extra folders, by name. */
  extra: Map<string, string>;
}

export function foldersOf(ref: Pick<SandboxRef, 'folder' | 'extraFolders'>): Folders {
  const all = path.join(ref.folder, 'local');
  const within = (name: string) => path.join(all, name);
  return {
    all,
    workspace: within('workspace'),
    home: within('home'),
    settings: within('etc'),
    staging: within('staging'),
    canary: within('canary'),
    extra: new Map(ref.extraFolders?.map((name) => [name, within(name)])),
  };
}

export async function writeSettings({ settings }: Folders, files: Record<string, string>): Promise<void> {
  await mkdir(settings, { recursive: true });
  await Promise.all(Object.entries(files).map(([name, text]) => writeFile(path.join(settings, name), text)));
}

/**
 * Removes a tree that a sandbox could write. Under Seatbelt a daemon can outlive its sandbox, but its rights go by
 * path, so it loses them when the tree is renamed. Windows isolates nothing, and often refuses such a rename.
 */
export async function discardTree(root: string): Promise<void> {
  if (process.platform === 'win32') return removeTree(root);
  const aside = `${root}-discarded`;
  await removeTree(aside);
  // A full disk may have no room for the new name.
  await rename(root, aside).catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT', 'ENOSPC', 'EDQUOT')) throw error;
    return removeTree(root);
  });
  await removeTree(aside);
}

/**
 * Removes whatever a sandbox may have left: read-only folders, names that are not UTF-8, and trees too deep for
 * a path. It follows no link, provided that nothing writes the tree any more.
 */
export async function removeTree(root: string, onEntries?: (count: number) => void): Promise<void> {
  const stats = await lstat(root).catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT')) throw error;
  });
  if (!stats) return;
  if (!stats.isDirectory()) return unlink(root);

  const top = Buffer.from(root);
  async function remove(folder: Buffer): Promise<void> {
    const entries = await readdir(folder, { withFileTypes: true, encoding: 'buffer' });
    onEntries?.(entries.length);
    const locate = ({ name }: { name: Buffer }) => Buffer.concat([folder, Buffer.from(path.sep), name]);
    await Promise.all(entries.filter((entry) => !entry.isDirectory()).map((entry) => unlink(locate(entry))));
    for (let child of entries.filter((entry) => entry.isDirectory()).map(locate)) {
      await chmod(child, 0o700);
      if (child.length > top.length + MAX_PATH_BYTES) {
        const nearer = Buffer.from(path.join(root, crypto.randomUUID()));
        await rename(child, nearer);
        child = nearer;
      }
      await remove(child);
    }
    await rmdir(folder);
  }
  await remove(top);
}
