// Desktop VS Code runs Sandpiper on its own Node, whose file system calls differ from those of any other.
import path from 'node:path';

/** What Electron, and Microsoft's build of it, add to `process`. */
export interface Runtime {
  platform: NodeJS.Platform;
  noAsar?: boolean;
  uncHostAllowlist?: Set<string>;
}

/** Electron shows an `.asar` archive as a folder. Only for a process of our own: VS Code's need that. */
export function treatArchivesAsFiles(runtime: Runtime = process): void {
  runtime.noAsar = true;
}

/**
 * On Windows, VS Code's Node refuses `\\host\share` unless the host is on a list that starts from its parent's.
 * Call this only for a folder that the user chose: reaching a host sends it the user's credentials.
 */
export function allowHostOf(folder: string, runtime: Runtime = process): void {
  if (runtime.platform !== 'win32') return;
  const host = /^\\\\(?:[?.]\\UNC\\)?([^\\]+)\\/i.exec(path.win32.normalize(folder))?.[1];
  if (!host || host === '?' || host === '.') return;
  runtime.uncHostAllowlist?.add(host).add(host.toLowerCase());
}
