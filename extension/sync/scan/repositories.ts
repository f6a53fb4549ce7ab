// Keeps the ignore rules in step with the git repositories that the local folder lies in or holds.
import pLimit from 'p-limit';
import { isTrouble, type Files } from '../../sandbox/files';
import type { FolderContext, Origin, Repository } from '../../sandbox/folder-context';
import type { Listings } from '../../sandbox/listing';
import { joinPath } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import type { IgnoreRules } from '../policy/ignore-rules';
import type { ScanSnapshot } from './snapshot';

/** Git's files lie outside what is watched, and some in folders that do not exist yet, so they are polled. */
const POLL_MS = 1000;
const GITS_AT_ONCE = 4;

export class Repositories {
  /** The root, and the folders where a `.git` was seen. */
  private readonly folders = new Set(['']);
  /** When each lost a file's text. That may be half of a save, so its rules hold a little longer. */
  private readonly emptiedAt = new Map<string, number>();

  constructor(
    private readonly context: FolderContext,
    private readonly rules: IgnoreRules,
    private readonly snapshots: Record<Side, ScanSnapshot>,
    private readonly settleMs: number,
  ) {}

  /** The folders to look at again, and when. */
  unsettled(): [folder: string, at: number][] {
    return [...this.emptiedAt].map(([folder, since]) => [folder, since + this.settleMs]);
  }

  /** What git runs or obeys, in any of them. */
  origins(): Origin[] {
    return [...this.folders].flatMap((folder) => this.rules.repositoryAt(folder)?.origins ?? []);
  }

  /** The same files, with a watch that reports a change of git's as one of `.git`. */
  watching(local: Files): Files {
    const watch = local.watch?.bind(local);
    if (!watch) return local;
    return {
      ...local,
      watch: async (listener) => {
        const opened = await watch(listener);
        const timer = setInterval(() => {
          const stale = [...this.folders].filter(
            (folder) => this.snapshots.local.isListed(folder) && this.context.isStale(folder),
          );
          if (stale.length > 0)
            listener({ kind: 'changed', paths: stale.map((folder) => joinPath(folder, '.git')) });
        }, POLL_MS).unref();
        return {
          add: (folders) => opened.add(folders),
          close() {
            clearInterval(timer);
            opened.close();
          },
        };
      },
    };
  }

  /** Brings the known ones up to date. */
  async refresh(local: Files, at: number): Promise<void> {
    const known = [...this.folders];
    // Git would follow a link that has taken a folder's place.
    const found = await local.stat(known.map((folder) => joinPath(folder, '.git')));
    const there = known.filter((folder, index) => folder === '' || !isTrouble(found[index] ?? {}));
    await this.read(there, at);
  }

  /** Call this before the snapshot takes the listings. */
  async discover(listings: Listings, listedAt: number): Promise<void> {
    const found: string[] = [];
    for (const [folder, entries] of listings) {
      if (isTrouble(entries) || folder === '') continue;
      if (!entries.some(({ name }) => name === '.git')) {
        this.folders.delete(folder);
        this.set(folder, undefined);
      } else if (!this.folders.has(folder)) {
        this.folders.add(folder);
        found.push(folder);
      }
    }
    await this.read(found, listedAt);
  }

  /** The rules of a folder that is gone locally go on covering what is left of it in the sandbox. */
  dropFolders(isListed: (folder: string) => boolean, isInSandbox: (folder: string) => boolean): void {
    for (const folder of this.folders) {
      if (isListed(folder)) continue;
      this.emptiedAt.delete(folder);
      if (isInSandbox(folder)) continue;
      this.folders.delete(folder);
      this.set(folder, undefined);
    }
  }

  private async read(folders: string[], at: number): Promise<void> {
    const answers = await pLimit(GITS_AT_ONCE).map(folders, (folder) => this.context.repositoryAt(folder));
    for (const [index, folder] of folders.entries()) {
      const [before, now] = [this.rules.repositoryAt(folder), answers[index]];
      const since = this.emptiedAt.get(folder) ?? performance.now();
      if (before && now && hasLostText(before, now) && at < since + this.settleMs)
        this.emptiedAt.set(folder, since);
      else this.set(folder, now);
    }
  }

  private set(folder: string, repository: Repository | undefined): void {
    this.emptiedAt.delete(folder);
    if (repository === this.rules.repositoryAt(folder)) return;
    const isAffected = this.rules.setRepository(folder, repository);
    for (const snapshot of Object.values(this.snapshots))
      snapshot.reclassify(snapshot.entries.folders(folder).filter(isAffected));
  }
}

function hasLostText(before: Repository, now: Repository): boolean {
  return before.excludes.some(({ text }, index) => text !== '' && now.excludes[index]?.text === '');
}
