// Deletes what is left of destroyed sandboxes. A node_modules takes seconds, which nobody should wait for.
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, statfs } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../sandbox/errors';
import { discardTree, removeTree } from './folders';

/** A tree with more entries than this is finished in the background. */
const AWAITED_ENTRIES = 500;
/** With less free than this, the room may be what the destroy is for. */
const ROOMY_BYTES = 2 ** 30;

export class Discards {
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly folder: string,
    private readonly warn: (message: string) => void,
  ) {}

  /** The tree is gone from its place when this returns. */
  async add(root: string): Promise<void> {
    if (!(await this.take(root))) return discardTree(root);
    let seen = 0;
    await new Promise<void>((release) => {
      const onEntries = (count: number) => (seen += count) > AWAITED_ENTRIES && release();
      if (this.inTurn.activeCount > 0) release();
      void this.empty(onEntries).then(release);
    });
  }

  /** Also removes what a killed service left. Never rejects. */
  empty(onEntries?: (count: number) => void): Promise<void> {
    return this.inTurn(async () => {
      for (const name of await readdir(this.folder).catch(() => [])) {
        const tree = path.join(this.folder, name);
        await removeTree(tree, onEntries).catch((error: unknown) =>
          this.warn(
            `A destroyed sandbox's files are still in ${tree}. Delete that folder. ${messageOf(error)}`,
          ),
        );
      }
    });
  }

  private async take(root: string): Promise<boolean> {
    try {
      const { bavail, bsize } = await statfs(root);
      if (bavail * bsize < ROOMY_BYTES) return false;
      await mkdir(this.folder, { recursive: true, mode: 0o700 });
      await rename(root, path.join(this.folder, randomUUID()));
      return true;
    } catch {
      return false; // It is gone already, or Windows refuses the rename.
    }
  }
}
