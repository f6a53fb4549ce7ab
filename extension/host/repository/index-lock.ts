// Keeps other git commands from changing the index or the branch during a merge, as git itself does.
import { existsSync } from 'node:fs';
import { copyFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, SandpiperError } from '../../sandbox/errors';
import type { GitRun, Repository } from './repository';

/** An editor or a shell's prompt takes the lock for a moment now and then. */
const ATTEMPTS = 20;
const RETRY_MS = 100;

const UNFINISHED = {
  MERGE_HEAD: 'merge',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

export function notMerged(why: string): SandpiperError {
  return new SandpiperError('refused', `Nothing was merged, because ${why}`);
}

export class IndexLock {
  private isHeld = true;
  /** For commands that change the next index, which is the lock's own file. */
  readonly run: GitRun;

  private constructor(
    private readonly index: string,
    private readonly lock: string,
  ) {
    this.run = { index: lock };
  }

  static async during<T>(repository: Repository, work: (lock: IndexLock) => Promise<T>): Promise<T> {
    const files = await repository.locate('index', ...Object.keys(UNFINISHED));
    const index = files.index ?? '';
    const lock = new IndexLock(index, `${index}.lock`);
    await lock.take();
    try {
      for (const [name, operation] of Object.entries(UNFINISHED)) {
        if (existsSync(files[name] ?? ''))
          throw notMerged(`a ${operation} is under way here. Finish it, or run "git ${operation} --abort".`);
      }
      await lock.fill(repository);
      return await work(lock);
    } finally {
      if (lock.isHeld) await rm(lock.lock, { force: true });
    }
  }

  /** Makes the next index the present one. */
  async commit(): Promise<void> {
    await rename(this.lock, this.index);
    this.isHeld = false;
  }

  private async take(): Promise<void> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      try {
        return await writeFile(this.lock, '', { flag: 'wx' });
      } catch (error) {
        if (!hasCode(error, 'EEXIST')) throw error;
      }
      await sleep(RETRY_MS);
    }
    throw notMerged(`another git is at work here. Try again or, if none is running, delete ${this.lock}.`);
  }

  private async fill(repository: Repository): Promise<void> {
    if (!existsSync(this.index)) {
      const empty = `${this.lock}.empty`;
      await repository.git(['read-tree', '--empty'], { index: empty });
      return rename(empty, this.lock);
    }
    await copyFile(this.index, this.lock);
    // Git trusts only the entries that are older than their index.
    const { atime, mtime } = await stat(this.index);
    await utimes(this.lock, atime, mtime);
  }
}
