// What Linux's /proc tells of the files that processes use. Those of other users are closed to us, but for locks.
import { readdirSync, readFileSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Walk } from './walk';

const ACCESS_MODE = 0o3;
const DELETED = / \(deleted\)$/;
const WATCH = /^inotify wd:\w+ ino:(\w+)/gm;
const MAPPING = /^\S+ (\S+) \S+ \S+ ([1-9]\d*) +(.*)$/gm;
const LOCK = /^\d+: (?:POSIX|FLOCK|OFDLCK) +\S+ +\S+ +(-?\d+) (\w+):(\w+):(\d+)/gm;

interface Descriptor {
  pid: string;
  fd: string;
}

export interface Use {
  pid: string;
  /** It can write the file, or holds a lock on it. */
  writes: boolean;
}

/** A process may end at any moment, and then tells nothing. */
function ask<T>(question: () => T): T | undefined {
  try {
    return question();
  } catch {
    return undefined;
  }
}

function text(path: string): string {
  return ask(() => readFileSync(`/proc/${path}`, 'utf8')) ?? '';
}

export function programOf(pid: string): string {
  return text(`${pid}/comm`).trim();
}

/** The processes' descriptors at one moment. */
export class ProcessFiles {
  readonly pids: string[] = [];
  /** Some process would not show its descriptors. */
  isPartial = false;
  /** By file name. A path means nothing across mount namespaces, and a `stat` of each could hang on a dead mount. */
  private readonly descriptors = new Map<string, Descriptor[]>();
  private mappings: Map<string, Use[]> | undefined;
  private watched: Set<number> | undefined;
  private locks: Promise<string> | undefined;

  private constructor(private readonly walk: Walk) {}

  static async read(walk: Walk): Promise<ProcessFiles> {
    const files = new ProcessFiles(walk);
    for (const pid of ask(() => readdirSync('/proc'))?.filter(Number) ?? []) {
      const fds = ask(() => readdirSync(`/proc/${pid}/fd`));
      if (!fds) files.isPartial = true;
      else if (fds.length > 0) files.pids.push(pid);
      for (const fd of fds ?? []) {
        if (walk.shouldYield) await walk.yield();
        const target = ask(() => readlinkSync(`/proc/${pid}/fd/${fd}`));
        if (target) append(files.descriptors, basename(target).replace(DELETED, ''), { pid, fd });
      }
    }
    return files;
  }

  opening(name: string, file: Stats): Use[] {
    return (this.descriptors.get(name) ?? []).flatMap(({ pid, fd }) => {
      const opened = ask(() => statSync(`/proc/${pid}/fd/${fd}`));
      if (opened?.ino !== file.ino || opened.dev !== file.dev) return [];
      const info = text(`${pid}/fdinfo/${fd}`);
      const flags = parseInt(/^flags:\s*(\d+)/m.exec(info)?.[1] ?? '0', 8);
      return { pid, writes: (flags & ACCESS_MODE) !== 0 || /^lock:.*(POSIX|FLOCK|OFDLCK)/m.test(info) };
    });
  }

  /** By inode and name, because Btrfs and overlays give another device here than `stat` does. */
  async mapping(name: string, file: Stats): Promise<Use[]> {
    if (!this.mappings) {
      this.mappings = new Map();
      for (const pid of this.others()) {
        if (this.walk.shouldYield) await this.walk.yield();
        for (const [, access, inode, path = ''] of text(`${pid}/maps`).matchAll(MAPPING)) {
          const key = `${inode}/${basename(path).replace(DELETED, '')}`;
          append(this.mappings, key, { pid, writes: /^.w.s$/.test(access ?? '') });
        }
      }
    }
    return this.mappings.get(`${file.ino}/${name}`) ?? [];
  }

  /** Any user's locks, a container's too. Reading them stalls for some milliseconds. */
  async locking(file: Stats): Promise<Use[]> {
    this.locks ??= readFile('/proc/locks', 'latin1').catch(() => '');
    const device = [(file.dev >> 8) & 0xfff, (file.dev & 0xff) | ((file.dev >>> 12) & 0xfff00)].join();
    return [...(await this.locks).matchAll(LOCK)].flatMap(([, pid = '', major = '', minor = '', inode]) =>
      Number(inode) === file.ino && [parseInt(major, 16), parseInt(minor, 16)].join() === device
        ? { pid, writes: true }
        : [],
    );
  }

  /** Whether another process has an inotify watch on this inode. */
  isWatched({ ino }: Stats): boolean {
    this.watched ??= new Set(
      (this.descriptors.get('anon_inode:inotify') ?? [])
        .filter(({ pid }) => Number(pid) !== process.pid)
        .flatMap(({ pid, fd }) => [...text(`${pid}/fdinfo/${fd}`).matchAll(WATCH)])
        .map(([, inode = '']) => parseInt(inode, 16)),
    );
    return this.watched.has(ino);
  }

  private others(): string[] {
    return this.pids.filter((pid) => Number(pid) !== process.pid);
  }
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}
