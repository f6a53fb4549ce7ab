// Watches one side, and turns its hints into the folders that the next pass has to list.
import { messageOf } from '../../sandbox/errors';
import type { Files, Watch, WatchEvent } from '../../sandbox/files';
import { nameOf, parentOf, TEMPORARY_PREFIX } from '../../sandbox/paths';
import type { ScanSnapshot } from './snapshot';

/** Beyond this many, listing everything is cheaper than remembering them. */
const MAX_HINTS = 20_000;
const MAX_HINT_LENGTH = 4096;
const REOPEN_MS = 5000;

export interface ScanRequest {
  folders: Set<string>;
  /** Those that may be new, or replaced by another of the same name. */
  unwatched: Set<string>;
}

export interface ChangeTrackerSetup {
  files: Files;
  /** Without it, nothing is watched. */
  enabled: boolean;
  onHint: () => void;
  log: (line: string) => void;
}

export class ChangeTracker {
  private watch: Watch | undefined;
  private reopenAt = 0;
  private closed = false;
  private readonly hints = new Set<string>();
  private invalidated = true;

  constructor(private readonly setup: ChangeTrackerSetup) {}

  get mustPoll(): boolean {
    return this.watch === undefined;
  }

  /** Changes may have gone unreported, so nothing is known until everything has been listed. */
  get needsFullScan(): boolean {
    return this.invalidated;
  }

  get hasChanges(): boolean {
    return this.invalidated || this.hints.size > 0;
  }

  hint(path: string): void {
    if (path === '' || path.length > MAX_HINT_LENGTH || this.hints.size >= MAX_HINTS) this.invalidated = true;
    else this.hints.add(path);
  }

  /** Whether it polls although it was meant to watch. */
  get hasLostWatch(): boolean {
    return this.mustPoll && this.reopenAt > 0 && !this.needsFullScan;
  }

  /** For when the watch follows a folder that is no longer the root. */
  restart(): void {
    this.drop();
    this.reopenAt = 0;
    this.invalidate();
  }

  invalidate(): void {
    this.invalidated = true;
  }

  /** Uses up the hints. `known` are the folders that are expected before the side has been listed once. */
  async nextScan(
    snapshot: ScanSnapshot,
    everything: boolean,
    known: () => string[],
  ): Promise<ScanRequest & { everything: boolean }> {
    await this.open();
    const request = {
      folders: new Set<string>(),
      unwatched: new Set<string>(),
      everything: everything || this.invalidated,
    };
    if (request.everything)
      request.folders = new Set(['', ...(snapshot.isListed('') ? snapshot.foldersLookedAt() : known())]);
    if (this.invalidated) request.unwatched = request.folders;
    for (const path of this.invalidated ? [] : this.hints) {
      if (snapshot.isLookedAt(parentOf(path))) request.folders.add(parentOf(path));
      if (request.unwatched.has(path)) continue;
      for (const folder of snapshot.foldersLookedAt(path)) {
        request.folders.add(folder);
        request.unwatched.add(folder);
      }
    }
    this.hints.clear();
    this.invalidated = false;
    return request;
  }

  async watchFolders(folders: readonly string[]): Promise<void> {
    try {
      if (folders.length > 0) await this.watch?.add(folders);
    } catch (error) {
      this.fallBackToPolling(error);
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
        this.onEvent(event);
      });
      this.invalidated = true;
      if (lost || this.closed) this.drop();
    } catch (error) {
      this.fallBackToPolling(error);
    }
  }

  private onEvent(event: WatchEvent): void {
    if (event.kind === 'lost') this.drop();
    if (event.kind !== 'changed') this.invalidated = true;
    else for (const path of event.paths) if (!nameOf(path).startsWith(TEMPORARY_PREFIX)) this.hint(path);
    if (this.hasChanges) this.setup.onHint();
  }

  private fallBackToPolling(error: unknown): void {
    this.drop();
    this.reopenAt = Infinity;
    if (!this.closed) this.setup.log(`Polling for changes, because watching failed: ${messageOf(error)}`);
  }

  private drop(): void {
    this.watch?.close();
    this.watch = undefined;
  }
}
