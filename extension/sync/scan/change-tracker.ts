// Watches one side, and turns its hints into the folders that the next pass has to list.
import { messageOf } from '../../sandbox/errors';
import type { Files, Watch, WatchEvent } from '../../sandbox/files';
import { nameOf, parentOf, TEMPORARY_PREFIX } from '../../sandbox/paths';
import type { Mirror } from './snapshot';

/** Beyond this many, listing everything is cheaper than remembering them. */
const MAX_HINTS = 20_000;
const MAX_HINT_LENGTH = 4096;
const REOPEN_MS = 5000;

export interface Look {
  folders: Set<string>;
  /** Those that may be new, or replaced by another of the same name. */
  unwatched: Set<string>;
}

export interface LookoutSetup {
  files: Files;
  /** Without it, nothing is watched. */
  enabled: boolean;
  onHint: () => void;
  log: (line: string) => void;
}

export class Lookout {
  private watch: Watch | undefined;
  private reopenAt = 0;
  private closed = false;
  private readonly hints = new Set<string>();
  private blind = true;

  constructor(private readonly setup: LookoutSetup) {}

  get mustPoll(): boolean {
    return this.watch === undefined;
  }

  /** Changes may have gone unreported, so nothing is known until everything has been listed. */
  get isBlind(): boolean {
    return this.blind;
  }

  get hasNews(): boolean {
    return this.blind || this.hints.size > 0;
  }

  hint(path: string): void {
    if (path === '' || path.length > MAX_HINT_LENGTH || this.hints.size >= MAX_HINTS) this.blind = true;
    else this.hints.add(path);
  }

  loseTrack(): void {
    this.blind = true;
  }

  /** Uses up the hints. `known` are the folders that are expected before the side has been listed once. */
  async nextLook(
    mirror: Mirror,
    everything: boolean,
    known: () => string[],
  ): Promise<Look & { everything: boolean }> {
    await this.open();
    const look = {
      folders: new Set<string>(),
      unwatched: new Set<string>(),
      everything: everything || this.blind,
    };
    if (look.everything)
      look.folders = new Set(['', ...(mirror.isListed('') ? mirror.entries.folders() : known())]);
    if (this.blind) look.unwatched = look.folders;
    for (const path of this.blind ? [] : this.hints) {
      if (mirror.isListed(parentOf(path))) look.folders.add(parentOf(path));
      if (look.unwatched.has(path)) continue;
      for (const folder of mirror.entries.folders(path)) {
        look.folders.add(folder);
        look.unwatched.add(folder);
      }
    }
    this.hints.clear();
    this.blind = false;
    return look;
  }

  async cover(folders: readonly string[]): Promise<void> {
    try {
      if (folders.length > 0) await this.watch?.add(folders);
    } catch (error) {
      this.giveUp(error);
    }
  }

  close(): void {
    this.closed = true;
    this.drop();
  }

  private async open(): Promise<void> {
    const { files, enabled } = this.setup;
    if (this.watch || this.closed || !enabled || !files.watch || performance.now() < this.reopenAt) return;
    this.reopenAt = performance.now() + REOPEN_MS;
    let lost = false;
    try {
      this.watch = await files.watch((event) => {
        if (lost || this.closed) return;
        lost = event.kind === 'lost';
        this.hear(event);
      });
      this.blind = true;
      if (lost || this.closed) this.drop();
    } catch (error) {
      this.giveUp(error);
    }
  }

  private hear(event: WatchEvent): void {
    if (event.kind === 'lost') this.drop();
    if (event.kind !== 'changed') this.blind = true;
    else for (const path of event.paths) if (!nameOf(path).startsWith(TEMPORARY_PREFIX)) this.hint(path);
    if (this.hasNews) this.setup.onHint();
  }

  private giveUp(error: unknown): void {
    this.drop();
    this.reopenAt = Infinity;
    if (!this.closed) this.setup.log(`Polling for changes, because watching failed: ${messageOf(error)}`);
  }

  private drop(): void {
    this.watch?.close();
    this.watch = undefined;
  }
}
