import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import pLimit from 'p-limit';
import { flushInBulk } from '../../sandbox/bulk-flush';
import { FileError, hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import type { Change } from '../../sandbox/files';
import { isWithin, parentOf } from '../../sandbox/paths';
import { OPEN_PLAINLY } from './read';
import { ON_WINDOWS, Walk } from './walk';

/** Leaves half of Node's thread pool to everything else. */
const AT_ONCE = 2;
/** The entry has gone or been replaced, or it is of a kind that this system cannot flush. */
const NOTHING_TO_FLUSH = [
  'ENOENT',
  'ENOTDIR',
  'ELOOP',
  'ENXIO',
  'EINVAL',
  'ENOTSUP',
  'EISDIR',
  'EACCES',
  'EPERM',
];

/** The files and folders that were changed since the last flush. */
export class Unflushed {
  private paths = new Set<string>();
  /** Their ancestors. Only a move of one of these needs a search through `paths`. */
  private readonly above = new Set<string>();
  private readonly inTurn = pLimit(1);

  constructor(private readonly root: string) {}

  note(change: Change): void {
    this.add(parentOf(change.path));
    if (change.op === 'write') this.add(change.path);
    if (change.op !== 'move') return;
    const candidates = this.above.has(change.path) ? [...this.paths] : [change.path];
    const moved = candidates.filter((path) => this.paths.has(path) && isWithin(path, change.path));
    for (const path of moved) this.add(change.to + path.slice(change.path.length));
    this.add(parentOf(change.to));
  }

  private add(path: string): void {
    this.paths.add(path);
    for (let folder = parentOf(path); !this.above.has(folder); folder = parentOf(folder))
      this.above.add(folder);
  }

  flush(): Promise<void> {
    return this.inTurn(async () => {
      const paths = this.paths;
      this.paths = new Set();
      this.above.clear();
      try {
        if (await flushInBulk(this.root, [...paths])) return;
        const walk = new Walk(this.root);
        await pLimit(AT_ONCE).map(paths, (path) => flushEntry(walk, path));
      } catch (cause) {
        for (const path of paths) this.add(path);
        throw new SandpiperError(
          'failed',
          `Changes in ${this.root} could not be written to the disk (${messageOf(cause)}). Check its free space and health.`,
          { cause },
        );
      }
    });
  }
}

async function flushEntry(walk: Walk, path: string): Promise<void> {
  try {
    const access = ON_WINDOWS ? constants.O_RDWR : constants.O_RDONLY;
    const handle = await open(walk.locate(path), path === '' ? access : access | OPEN_PLAINLY);
    await handle.sync().finally(() => handle.close());
  } catch (error) {
    if (!(error instanceof FileError) && !hasCode(error, ...NOTHING_TO_FLUSH)) throw error;
  }
}
