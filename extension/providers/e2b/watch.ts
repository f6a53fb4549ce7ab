import { setTimeout as delay } from 'node:timers/promises';
import type * as Sdk from 'e2b';
import type { Watch, WatchEvent } from '../../sandbox/files';
import { isWorkspacePath } from '../../sandbox/paths';
import type { EnvdClient } from './envd-client';

const RESTART_MS = 250;
const RESTART_ATTEMPTS = 4;
const MAX_BATCH = 10_000;

/**
 * One recursive watch of envd's on the root. envd ends it over trifles, such as a new folder that is gone again
 * before it was looked at, so it is started again and the gap is reported as an overflow.
 */
export class TreeWatch implements Watch {
  /** "s", "sr" and "src" for a folder "src2". After one is renamed, envd reports "src2" under a wrong name. */
  private readonly beginnings = new Set<string>();
  private readonly changed = new Set<string>();
  private handle?: Sdk.WatchHandle;
  private closed = false;

  private constructor(
    private readonly client: EnvdClient,
    private readonly root: string,
    private readonly listener: (event: WatchEvent) => void,
  ) {}

  static async open(client: EnvdClient, root: string, listener: (event: WatchEvent) => void): Promise<Watch> {
    const watch = new TreeWatch(client, root, listener);
    await watch.start();
    client.closed.addEventListener('abort', watch.lose);
    if (client.closed.aborted) watch.lose();
    return watch;
  }

  async add(folders: readonly string[]): Promise<void> {
    this.client.closed.throwIfAborted();
    for (const folder of folders) {
      for (let end = folder.lastIndexOf('/') + 2; end < folder.length; end++)
        this.beginnings.add(folder.slice(0, end));
    }
  }

  close(): void {
    this.closed = true;
    this.client.closed.removeEventListener('abort', this.lose);
    void this.handle?.stop();
  }

  private readonly lose = (): void => {
    if (this.closed) return;
    this.close();
    this.listener({ kind: 'lost' });
  };

  private async start(): Promise<void> {
    const options = { recursive: true, timeoutMs: 0, onExit: () => this.restart() };
    this.handle = await this.client.call(
      (signal) => this.client.files.watchDir(this.root, (event) => this.note(event), { ...options, signal }),
      { repeatable: true },
    );
    if (this.closed) await this.handle.stop();
  }

  private async restart(): Promise<void> {
    for (let attempt = 0; attempt < RESTART_ATTEMPTS && !this.closed; attempt++) {
      try {
        await delay(RESTART_MS, undefined, { signal: this.client.closed });
        await this.start();
      } catch {
        continue;
      }
      if (!this.closed) this.listener({ kind: 'overflow' });
      return;
    }
    this.lose();
  }

  private note({ name, type }: Sdk.FilesystemEvent): void {
    const kind: string = type;
    if (name === '.' && (kind === 'remove' || kind === 'rename')) return this.lose();
    if (kind === 'rename' && this.beginnings.has(name)) void this.handle?.stop();
    if (!isWorkspacePath(name)) return;
    if (this.changed.size === 0) setImmediate(() => this.report());
    this.changed.add(name);
    if (this.changed.size >= MAX_BATCH) this.report();
  }

  private report(): void {
    const paths = [...this.changed];
    this.changed.clear();
    if (paths.length > 0 && !this.closed) this.listener({ kind: 'changed', paths });
  }
}
