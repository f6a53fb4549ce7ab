import { lstatSync, statSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { FileError, type FileProblem } from '../../sandbox/errors';
import type { Trouble } from '../../sandbox/files';
import { parentOf } from '../../sandbox/paths';
import { canHold } from '../names';
import { KEEPS_ALL, type Volume, type VolumeTraits } from './volume';

export const ON_WINDOWS = process.platform === 'win32';

/** The longest that a keystroke waits for us. */
const SLICE_MS = 4;
/** Long enough to spare the files of one folder a check each, and no wider than the race that remains. */
const TRUST_MS = 1;

/**
 * One call's way through the tree. Node has no `openat`, so a folder swapped for a link between the check and
 * the use is still followed. That is why a tree that untrusted code can write is walked inside its sandbox.
 */
export class Walk {
  private readonly root: string;
  private readonly checked = new Set<string>();
  private checkedAt = 0;
  private sliceStart = performance.now();
  private knownTraits: VolumeTraits | undefined;

  /** `volume` is needed to describe or to write entries. */
  constructor(
    root: string,
    private readonly volume?: Volume,
  ) {
    this.root = resolve(root);
  }

  get traits(): VolumeTraits {
    return (this.knownTraits ??= this.volume?.traits() ?? KEEPS_ALL);
  }

  get shouldYield(): boolean {
    return performance.now() - this.sliceStart > SLICE_MS;
  }

  async yield(): Promise<void> {
    await setImmediate();
    this.sliceStart = performance.now();
  }

  /** Where a path is on the disk. Throws unless all its ancestors are real folders. */
  locate(path: string): string {
    this.begin(path);
    if (path !== '') this.check(parentOf(path));
    return this.absolute(path);
  }

  /** Like `locate`, for a path that must be a folder itself. */
  enter(folder: string): string {
    this.begin(folder);
    this.check(folder);
    return this.absolute(folder);
  }

  /** To be called once a folder has been moved or removed. */
  forget(): void {
    this.checked.clear();
  }

  private begin(path: string): void {
    if (!canHold(path, ON_WINDOWS ? 'windows' : 'posix')) throw new FileError('bad-name', path);
    const now = performance.now();
    if (now - this.checkedAt < TRUST_MS) return;
    this.forget();
    this.checkedAt = now;
  }

  private check(folder: string): void {
    if (this.checked.has(folder)) return;
    if (folder !== '') this.check(parentOf(folder));
    const stats = folder === '' ? statSync(this.root) : lstatSync(this.absolute(folder));
    if (!stats.isDirectory()) throw new FileError('not-folder', folder);
    this.checked.add(folder);
  }

  private absolute(path: string): string {
    return path === '' ? this.root : this.root + sep + (ON_WINDOWS ? path.replaceAll('/', sep) : path);
  }
}

const PROBLEMS: Readonly<Record<string, FileProblem>> = {
  ENOENT: 'absent',
  EEXIST: 'exists',
  ENOTDIR: 'not-folder',
  EISDIR: 'not-file',
  ELOOP: 'not-file',
  ENOTEMPTY: 'not-empty',
  EACCES: 'denied',
  EPERM: 'denied',
  EROFS: 'denied',
  ENOSPC: 'full',
  EDQUOT: 'full',
  EFBIG: 'full',
  ENAMETOOLONG: 'bad-name',
  EILSEQ: 'bad-name',
};

export function troubleOf(error: unknown): Trouble {
  if (error instanceof FileError) return { problem: error.problem };
  return { problem: PROBLEMS[(error as NodeJS.ErrnoException).code ?? ''] ?? 'failed' };
}
