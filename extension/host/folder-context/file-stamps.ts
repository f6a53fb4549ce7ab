import { statSync } from 'node:fs';

/** File times advance in ticks, and on some disks in whole seconds. */
const TICK_MS = 20;
const COARSE_TICK_MS = 2020;

function stampOf(file: string, readAt = Infinity): string | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) return stats ? `other ${stats.ino}` : 'absent';
    const { ino, size, mtimeMs, ctimeMs } = stats;
    const tick = ctimeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS;
    // A time far ahead comes from another clock, and would never age.
    const isRacy = ctimeMs > readAt - tick && ctimeMs < Date.now() + tick;
    return isRacy ? undefined : `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return 'unreadable';
  }
}

/** Tells whether any of some files, which need not exist, may have changed since `readAt`. */
export class FileStamps {
  private readonly stamps: [file: string, stamp: string | undefined][];

  constructor(files: readonly string[], readAt: number) {
    this.stamps = [...new Set(files)].map((file) => [file, stampOf(file, readAt)]);
  }

  get haveChanged(): boolean {
    return this.stamps.some(([file, stamp]) => stamp !== stampOf(file));
  }
}
