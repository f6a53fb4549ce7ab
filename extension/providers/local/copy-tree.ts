// Copies a tree that hostile code made, and may still be changing.
import { type BigIntStats, constants, type Dirent } from 'node:fs';
import {
  chmod,
  copyFile,
  link,
  mkdir,
  open,
  readdir,
  readlink,
  realpath,
  symlink,
  utimes,
} from 'node:fs/promises';
import path from 'node:path';
import { hasCode } from '../../sandbox/errors';

/** Leaves room for the folder that the copy is in, within macOS's limit of 1,024. */
const MAX_RELATIVE_BYTES = 700;
/** A copy may fill holes in, so a file that takes no room could fill the disk. */
const MAX_HOLE_BYTES = 2 ** 28;
const FILES_AT_ONCE = 16;
/** What comes of an entry that is unreadable, or has been removed or swapped since it was listed. */
const PASSED_OVER = ['ENOENT', 'EACCES', 'EPERM', 'ELOOP', 'ENOTDIR', 'EINVAL', 'ENXIO'];

const { COPYFILE_EXCL, COPYFILE_FICLONE, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;
/** macOS's flag that refuses a link anywhere in a path. */
const O_NOFOLLOW_ANY = 0x2000_0000;

export interface Copying {
  signal: AbortSignal;
  platform?: NodeJS.Platform;
  /** Names at the top that are not copied. */
  except?: readonly string[];
}

/**
 * Copies folders, regular files and links into `target`, which must not exist. Returns how many other or unusable
 * entries it left out. Names of one file stay names of one file. Every folder of the copy is writable, so that it
 * can be removed in the ordinary way.
 */
export async function copyTree(
  source: string,
  target: string,
  { signal, except = [], platform = process.platform }: Copying,
): Promise<number> {
  const top = Buffer.from(target);
  /** Where each file that has several names was last put, once that is done. */
  const copies = new Map<string, Promise<Buffer | undefined>>();
  let leftOut = 0;

  async function copyFolder(from: Buffer, to: Buffer): Promise<boolean> {
    return withPinned(platform, from, O_DIRECTORY, async (folder, stats) => {
      const listed = await readdir(folder, { withFileTypes: true, encoding: 'buffer' });
      const entries = to === top ? listed.filter(({ name }) => !except.includes(String(name))) : listed;
      await mkdir(to, { mode: (Number(stats.mode) & 0o755) | 0o700 });
      const copy = async (entry: Dirent<Buffer>) => {
        signal.throwIfAborted();
        if (!(await copyEntry(entry, within(folder, entry.name), within(to, entry.name)))) leftOut++;
      };
      const files = entries.filter((entry) => !entry.isDirectory()).values();
      const workers = Array.from({ length: FILES_AT_ONCE }, async () => {
        for (const entry of files) await copy(entry);
      });
      // All must have ended before the folder is closed, or its descriptor could come to mean another.
      await Promise.allSettled(workers);
      await Promise.all(workers);
      for (const entry of entries) if (entry.isDirectory()) await copy(entry);
      return true;
    });
  }

  async function copyEntry(entry: Dirent<Buffer>, from: Buffer, to: Buffer): Promise<boolean> {
    if (to.length - top.length > MAX_RELATIVE_BYTES) return false;
    try {
      if (entry.isDirectory()) return await copyFolder(from, to);
      if (entry.isFile()) return await copyRegularFile(from, to);
      if (entry.isSymbolicLink()) await symlink(await readlink(from, 'buffer'), to);
      return entry.isSymbolicLink();
    } catch (error) {
      // A folder that changes while it is listed may give a name twice.
      if (hasCode(error, ...PASSED_OVER, 'EEXIST')) return false;
      throw error;
    }
  }

  function copyRegularFile(from: Buffer, to: Buffer): Promise<boolean> {
    return withPinned(platform, from, O_NONBLOCK, async (file, stats) => {
      if (!stats.isFile() || stats.size - stats.blocks * 512n > MAX_HOLE_BYTES) return false;
      // An inode number alone may have gone to another file since.
      const key = [stats.dev, stats.ino, stats.size, stats.mtimeNs].join();
      const earlier = copies.get(key);
      const placing = linkOrCopy(earlier, file, stats, to);
      if (stats.nlink > 1)
        copies.set(
          key,
          placing.then(
            () => to,
            () => earlier,
          ),
        );
      await placing;
      return true;
    });
  }

  await copyFolder(Buffer.from(path.join(await realpath(path.dirname(source)), path.basename(source))), top);
  return leftOut;
}

async function linkOrCopy(
  earlier: Promise<Buffer | undefined> | undefined,
  file: Buffer,
  stats: BigIntStats,
  to: Buffer,
): Promise<void> {
  try {
    const twin = await earlier;
    if (twin) return await link(twin, to);
  } catch {
    // This disk has no hard links, or allows that file no more.
  }
  await copyFile(file, to, COPYFILE_EXCL | COPYFILE_FICLONE);
  await chmod(to, (Number(stats.mode) & 0o755) | 0o400);
  // Python and make compare times, so a cache without them is stale.
  await utimes(to, Number(stats.atimeNs) / 1e9, Number(stats.mtimeNs) / 1e9);
}

/**
 * Opens an entry without following a link, and gives a path that goes on meaning it however it is swapped. macOS
 * has such paths only for files, so there each is opened through no link at all. Windows isolates nothing.
 */
async function withPinned<T>(
  platform: NodeJS.Platform,
  entry: Buffer,
  flags: number,
  use: (pinned: Buffer, stats: BigIntStats) => Promise<T>,
): Promise<T> {
  const handle = await open(entry, O_RDONLY | (platform === 'darwin' ? O_NOFOLLOW_ANY : O_NOFOLLOW) | flags);
  try {
    // Windows' inode numbers do not fit in a number.
    const stats = await handle.stat({ bigint: true });
    if (platform === 'linux') return await use(Buffer.from(`/proc/self/fd/${handle.fd}`), stats);
    return await use(
      platform === 'darwin' && stats.isFile() ? Buffer.from(`/dev/fd/${handle.fd}`) : entry,
      stats,
    );
  } finally {
    await handle.close();
  }
}

function within(folder: Buffer, name: Buffer): Buffer {
  return Buffer.concat([folder, Buffer.from(path.sep), name]);
}
