import { realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { holds } from '../../sandbox/local-path';
import { toSandboxPaths } from '../tasks/sandbox-paths';

/** What this computer has at a path of the sandbox. `forbidden` leads out of the folder, or is no plain file. */
export type LocalCopy = { kind: 'file'; path: string } | { kind: 'absent' | 'forbidden' };

/** Translates between the synced folder and the sandbox's workspace. */
export class PathMap {
  /** How the sandbox writes paths. Only a `local` one on Windows has drives. */
  readonly style: path.PlatformPath;

  constructor(
    readonly folder: string,
    readonly root: string,
  ) {
    this.style = root.startsWith('/') ? path.posix : path.win32;
  }

  /** Rewrites every path of the folder in a text, or in the texts of a JSON value. */
  toSandbox<T>(value: T): T {
    const rewrite = (_key: string, part: unknown) =>
      typeof part === 'string' ? toSandboxPaths(part, this.folder, this.root) : part;
    return JSON.parse(JSON.stringify(value), rewrite) as T;
  }

  /** An absolute path of the sandbox. Relative ones start from its workspace. */
  resolve(...parts: string[]): string {
    return this.style.resolve(this.root, ...parts);
  }

  localCopy(sandboxPath: string): LocalCopy {
    const relative = this.style.relative(this.root, this.resolve(sandboxPath));
    const names = relative.split(this.style.sep);
    if (names[0] === '..' || this.style.isAbsolute(relative)) return { kind: 'absent' };
    // What is part of a name there may be a separator or a drive here.
    if (path.sep === '\\' && names.some((name) => /[\\:]/.test(name))) return { kind: 'forbidden' };
    const local = path.join(this.folder, ...names);
    try {
      const real = realpathSync.native(local);
      const isAllowed = holds(realpathSync.native(this.folder), real) && statSync(real).isFile();
      return isAllowed ? { kind: 'file', path: local } : { kind: 'forbidden' };
    } catch {
      return { kind: 'absent' };
    }
  }
}
