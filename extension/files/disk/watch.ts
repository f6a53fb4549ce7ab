import { channel } from 'node:diagnostics_channel';
import { type FSWatcher, readFileSync, statSync, watch } from 'node:fs';
import { basename, sep } from 'node:path';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Watch, WatchEvent } from '../../sandbox/files';
import { joinPath, TEMPORARY_PREFIX } from '../../sandbox/paths';
import { type Rescans, scheduleRescans } from './rescans';
import { troubleOf, Walk } from './walk';

const RECURSIVE = process.platform === 'darwin' || process.platform === 'win32';

export function watchFolders(
  root: string,
  listener: (event: WatchEvent) => void,
  platform = process.platform,
): Watch {
  return new DiskWatch(root, listener, platform);
}

function inotifyQueueLength(): number {
  try {
    return Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  } catch {
    return 16_384;
  }
}

/**
 * libuv drops inotify's notice of an overflow. But it empties the queue within one turn of the event loop, so
 * a turn with about as many events as the queue holds gives it away. All watches of a process share that one
 * queue, and so each counts the events of all.
 */
class DiskWatch implements Watch {
  private readonly watchers = new Map<string, FSWatcher>();
  private readonly allEvents = channel('sandpiper:watch-event');
  /** Half, because events of folders that are no longer watched fill the queue unseen. */
  private readonly flood = RECURSIVE ? Infinity : inotifyQueueLength() / 2;
  private readonly changed = new Set<string>();
  /** Watched folders that may have been moved or removed. */
  private readonly doubted = new Set<string>();
  private readonly rescans: Rescans | undefined;
  private eventsThisTurn = 0;
  private report: NodeJS.Immediate | undefined;
  private rootIdentity: string | undefined;
  private closed = false;

  constructor(
    private readonly root: string,
    private readonly listener: (event: WatchEvent) => void,
    platform: NodeJS.Platform,
  ) {
    this.rescans = scheduleRescans(platform, () => listener({ kind: 'overflow' }));
    this.allEvents.subscribe(this.countEvent);
  }

  async add(folders: readonly string[]): Promise<void> {
    const walk = new Walk(this.root);
    if (RECURSIVE && this.watchers.size > 0) return;
    for (const folder of RECURSIVE ? [''] : folders) {
      if (walk.shouldYield) await walk.yield();
      if (this.closed) return;
      try {
        this.start(folder, walk.enter(folder));
      } catch (cause) {
        const { problem } = troubleOf(cause);
        if (problem !== 'full' && problem !== 'failed') continue;
        const remedy =
          problem === 'full' ? ' Raise fs.inotify.max_user_watches, or ignore large folders.' : '';
        throw new SandpiperError('failed', `No more folders can be watched (${messageOf(cause)}).${remedy}`, {
          cause,
        });
      }
    }
  }

  close(): void {
    this.closed = true;
    this.allEvents.unsubscribe(this.countEvent);
    this.rescans?.dispose();
    clearImmediate(this.report);
    for (const watcher of this.watchers.values()) watcher.close();
    this.watchers.clear();
  }

  private start(folder: string, location: string): void {
    const ownName = basename(location);
    const watcher = watch(location, { recursive: RECURSIVE }, (type, name) => {
      this.allEvents.publish(undefined);
      if (name === null) this.listener({ kind: 'overflow' });
      else if (!basename(name).startsWith(TEMPORARY_PREFIX))
        this.changed.add(joinPath(folder, name.replaceAll(sep, '/')));
      // What happens to the folder itself is reported under its own name, as if to a child.
      if (type === 'rename' && (RECURSIVE || name === ownName)) this.doubted.add(folder);
    });
    watcher.on('error', () => this.lose());
    // The old one goes last, so that there is no gap. An inode number cannot tell whether it is still good.
    this.watchers.get(folder)?.close();
    this.watchers.set(folder, watcher);
    if (folder === '') this.rootIdentity = identityOf(location);
  }

  private readonly countEvent = (): void => {
    this.eventsThisTurn++;
    this.rescans?.noteEvent();
    this.report ??= setImmediate(() => this.endTurn());
  };

  private endTurn(): void {
    const paths = [...this.changed];
    const overflowed = this.eventsThisTurn >= this.flood;
    this.changed.clear();
    this.eventsThisTurn = 0;
    this.report = undefined;
    this.dropGoneFolders();
    if (this.closed) return;
    if (overflowed) this.listener({ kind: 'overflow' });
    else if (paths.length > 0) this.listener({ kind: 'changed', paths });
  }

  private dropGoneFolders(): void {
    const walk = new Walk(this.root);
    for (const folder of this.doubted) {
      try {
        const location = walk.enter(folder);
        if (folder === '' && identityOf(location) !== this.rootIdentity) this.lose();
      } catch {
        this.watchers.get(folder)?.close();
        this.watchers.delete(folder);
        if (folder === '') this.lose();
      }
    }
    this.doubted.clear();
  }

  private lose(): void {
    if (this.closed) return;
    this.close();
    this.listener({ kind: 'lost' });
  }
}

function identityOf(location: string): string {
  const { ino, birthtimeMs } = statSync(location);
  return `${ino}:${birthtimeMs}`;
}
