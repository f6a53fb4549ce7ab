import type { Files } from '../sandbox/files';
import { applyChanges } from './disk/apply';
import { Unflushed } from './disk/flush';
import { readFiles } from './disk/read';
import { scanFolders, statPaths } from './disk/scan';
import { Volume } from './disk/volume';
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
  const volume = new Volume(root);
  const walk = () => new Walk(root, volume);
  return {
    scan: (folders) => scanFolders(walk(), folders),
    stat: (paths) => statPaths(walk(), paths),
    read: (paths) => readFiles(walk(), paths),
    apply: (changes) => applyChanges(walk(), unflushed, changes, staging),
    flush: () => unflushed.flush(),
    watch: async (listener) => watchFolders(root, listener),
    patches: true,
  };
}
