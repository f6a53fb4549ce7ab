import type { FileEvent } from '../../../client/model';
import { isTrouble, type Files, type NamedEntry, type Watch, type WatchEvent } from '../../../sandbox/files';
import { joinPath, parentOf } from '../../../sandbox/paths';
import type { SandboxPart } from '../../contract/part';
import type { Disposable, SandboxSession } from '../../contract/session';
import { visibleListings } from './listings';

/** Lets a burst of changes be one scan. */
const SETTLE_MS = 50;
const POLL_MS = 2000;

type Fingerprints = Map<string, string>;

/** Reports changes in the folders that windows have looked into, by comparing each with its last listing. */
export class MountWatcher implements SandboxPart {
  /** Undefined until a folder's first listing is in. */
  private readonly folders = new Map<string, Fingerprints | undefined>();
  private readonly stale = new Set<string>();
  private session?: { files: Files; watch?: Promise<Watch | undefined>; polls: boolean };
  private timer?: NodeJS.Timeout;
  private checking = false;

  constructor(private readonly report: (events: FileEvent[]) => void) {}

  attach({ files }: SandboxSession): Disposable {
    this.connect(files);
    return { dispose: () => this.disconnect() };
  }

  private connect(files: Files): void {
    this.session = { files, polls: !files.watch };
    this.suspect(this.folders.keys());
  }

  private disconnect(): void {
    void this.session?.watch?.then((watch) => watch?.close());
    this.session = undefined;
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  /** Once this returns, whatever changes in the folder is reported. */
  async look(folder: string): Promise<void> {
    if (this.folders.get(folder)) return;
    this.folders.set(folder, undefined);
    await this.compare([folder]).catch(() => this.stale.add(folder));
    this.schedule();
  }

  clear(): void {
    const { session } = this;
    this.disconnect();
    this.folders.clear();
    this.stale.clear();
    if (session) this.connect(session.files);
  }

  private suspect(folders: Iterable<string>): void {
    for (const folder of folders) if (this.folders.has(folder)) this.stale.add(folder);
    this.schedule();
  }

  private schedule(delay = this.session?.polls ? POLL_MS : SETTLE_MS): void {
    const hasWork = this.session?.polls ? this.folders.size > 0 : this.stale.size > 0;
    if (this.session && hasWork && !this.checking) this.timer ??= setTimeout(() => void this.check(), delay);
  }

  private async check(): Promise<void> {
    const folders = [...(this.session?.polls ? this.folders.keys() : this.stale)];
    let delay;
    this.timer = undefined;
    this.stale.clear();
    this.checking = true;
    try {
      await this.compare(folders);
    } catch {
      for (const folder of folders) this.stale.add(folder);
      delay = POLL_MS;
    }
    this.checking = false;
    this.schedule(delay);
  }

  private async compare(folders: string[]): Promise<void> {
    const { session } = this;
    if (!session) throw new Error('There is no session.');
    if (!session.polls) {
      session.watch ??= session.files.watch?.((event) => this.heard(event)).catch(() => undefined);
      const watch = await session.watch;
      await watch?.add(folders).catch(() => (session.polls = true));
      if (!watch) session.polls = true;
    }

    const events: FileEvent[] = [];
    for (const [folder, listing] of await visibleListings(session.files, folders)) {
      if (!this.folders.has(folder)) continue;
      const before = this.folders.get(folder);
      const now = fingerprints(isTrouble(listing) ? [] : listing);
      this.folders.set(folder, now);
      for (const [name, change] of before ? differences(before, now) : []) {
        events.push({ path: joinPath(folder, name), change });
      }
    }
    if (events.length > 0) this.report(events);
  }

  private heard(event: WatchEvent): void {
    if (event.kind === 'changed') return this.suspect(event.paths.flatMap((path) => [path, parentOf(path)]));
    if (event.kind === 'lost' && this.session) this.session.polls = true;
    this.suspect(this.folders.keys());
  }
}

/** A racy stamp may hide a later edit, so it never compares equal to the settled one. */
function fingerprints(entries: NamedEntry[]): Fingerprints {
  return new Map(
    entries.map((entry) => [entry.name, 'stamp' in entry ? `${entry.stamp} ${entry.racy}` : entry.kind]),
  );
}

function* differences(before: Fingerprints, now: Fingerprints): Iterable<[string, FileEvent['change']]> {
  for (const name of before.keys()) if (!now.has(name)) yield [name, 'deleted'];
  for (const [name, fingerprint] of now) {
    if (!before.has(name)) yield [name, 'created'];
    else if (before.get(name) !== fingerprint || fingerprint.endsWith(' true')) yield [name, 'changed'];
  }
}
