// Watches one side, and turns its hints into what the next pass has to look at.
import { messageOf } from '../../sandbox/errors';
import type { Files, Watch, WatchEvent } from '../../sandbox/files';
import { nameOf, parentOf, TEMPORARY_PREFIX } from '../../sandbox/paths';
import type { SyncTiming } from '../policy/limits';
import type { ScanSnapshot } from './snapshot';

/** Beyond this many, listing everything is cheaper than remembering them. */
const MAX_HINTS = 20_000;
const MAX_HINT_LENGTH = 4096;
const REOPEN_MS = 5000;

export interface ScanRequest {
  folders: Set<string>;
  /** Those that may be new, or replaced by another of the same name. */
  unwatched: Set<string>;
  /** Paths in large folders, for which a look at them alone may do. */
  files: Set<string>;
}

export interface ChangeTrackerSetup {
  files: Files;
  /** Without it, nothing is watched. */
  enabled: boolean;
  timing: Pick<SyncTiming, 'largeFolder' | 'relistMs' | 'rootCheckMs'>;
  onHint: () => void;
  log: (line: string) => void;
}

export class ChangeTracker {
  private watch: Watch | undefined;
  private reopenAt = 0;
  private closed = false;
  private readonly hints = new Set<string>();
  private invalidated = true;
  /** Large folders that have changed since they were listed. They may hide a write that raised no event. */
  private readonly unlisted = new Set<string>();
  private relisting: NodeJS.Timeout | undefined;
  private isRelistDue = false;

  constructor(private readonly setup: ChangeTrackerSetup) {}

  get mustPoll(): boolean {
    return this.watch === undefined;
  }

  /** Changes may have gone unreported, so nothing is known until everything has been listed. */
  get needsFullScan(): boolean {
    return this.invalidated;
  }

  get hasChanges(): boolean {
    return this.invalidated || this.hints.size > 0 || this.isRelistDue;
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
      files: new Set<string>(),
      everything: everything || this.invalidated,
    };
    if (request.everything)
      request.folders = new Set(['', ...(snapshot.isListed('') ? snapshot.foldersLookedAt() : known())]);
    if (this.invalidated) request.unwatched = request.folders;
    for (const folder of this.isRelistDue ? this.unlisted : [])
      if (snapshot.isLookedAt(folder)) request.folders.add(folder);
    if (this.isRelistDue || request.everything) this.unlisted.clear();
    this.isRelistDue = false;
    for (const path of this.invalidated ? [] : this.hints) {
      this.lookAgain(path, snapshot, request);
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

  /** Adds the path to the request if its folder is large, and otherwise the folder. */
  lookAgain(path: string, snapshot: ScanSnapshot, request: ScanRequest): void {
    const { timing, onHint } = this.setup;
    const folder = parentOf(path);
    if (request.folders.has(folder) || !snapshot.isLookedAt(folder)) return;
    if (this.mustPoll || !snapshot.isLarge(folder, timing.largeFolder)) {
      request.folders.add(folder);
      return;
    }
    request.files.add(path);
    this.unlisted.add(folder);
    this.relisting ??= setTimeout(() => {
      this.relisting = undefined;
      this.isRelistDue = this.unlisted.size > 0;
      if (this.isRelistDue) onHint();
    }, timing.relistMs).unref();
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
    clearTimeout(this.relisting);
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
