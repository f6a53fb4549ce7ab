import type { Files } from '../sandbox/files';
import { applyChanges } from './disk/apply';
import { Unflushed } from './disk/flush';
import { readFiles } from './disk/read';
import { scanFolders, statPaths } from './disk/scan';
import { Walk } from './disk/walk';
import { watchFolders } from './disk/watch';

/**
 * `Files` over a folder of this computer. The root itself may be reached through a link.
 * A sandbox gives `staging`, a folder outside the root and on its mount, so that its watchers see a save as an editor's.
 *
 * System calls are synchronous, in short slices: a trip to the thread pool costs more than most of them.
 */
export function createDiskFiles(root: string, { staging }: { staging?: string } = {}): Required<Files> {
  const unflushed = new Unflushed(root);
  return {
    scan: (folders) => scanFolders(new Walk(root), folders),
    stat: (paths) => statPaths(new Walk(root), paths),
    read: (paths) => readFiles(new Walk(root), paths),
    apply: (changes) => applyChanges(new Walk(root), unflushed, changes, staging),
    flush: () => unflushed.flush(),
    watch: async (listener) => watchFolders(root, listener),
  };
}
