import { createDiskFiles } from '../../../files/disk-files';
import type { Files, Trouble, Watch } from '../../../sandbox/files';

/** A folder of the user's that can only be read, and that tells when a part of it which was listed has changed. */
export class TrackedFolder {
  readonly files: Files;
  /** Its watch has failed, so it may change without notice. */
  isBlind = false;
  private watch?: Promise<Watch>;

  constructor(folder: string, onDidChange: () => void) {
    const disk = createDiskFiles(folder);
    const follow = async (folders: readonly string[]) => {
      this.watch ??= disk.watch(({ kind }) => {
        if (kind === 'lost') this.isBlind = true;
        onDidChange();
      });
      await this.watch.then((watch) => watch.add(folders)).catch(() => (this.isBlind = true));
    };
    this.files = {
      async *scan(folders) {
        await follow(folders);
        yield* disk.scan(folders);
      },
      stat: (paths) => disk.stat(paths),
      read: (paths) => disk.read(paths),
      async apply(changes) {
        const refusals: Trouble[] = [];
        const each =
          Symbol.asyncIterator in changes ? changes[Symbol.asyncIterator]() : changes[Symbol.iterator]();
        while (!(await each.next()).done) refusals.push({ problem: 'denied' });
        return refusals;
      },
      flush: () => Promise.resolve(),
    };
  }

  /** The next listing starts a new watch. */
  close(): void {
    this.watch?.then((watch) => watch.close()).catch(() => undefined);
    this.watch = undefined;
    this.isBlind = false;
  }
}
