// What one side held when it was last looked at.
import type { FileEntry, NamedEntry } from '../../sandbox/files';
import { isWithin, joinPath, nameOf, parentOf } from '../../sandbox/paths';
import type { Side, SyncLimits } from '../../sandbox/sync';
import { count } from '../../sandbox/text';
import { isHostConfiguration } from '../policy/host-configuration';
import type { IgnoreRules } from '../policy/ignore-rules';
import {
  isExcluded,
  isLeaf,
  lacksHash,
  same,
  type Agreed,
  type Exclusion,
  type Seen,
  type BlockReason,
} from '../state/entries';
import { depthOf, PathTable } from '../state/path-table';

function skipped(reason: string): Seen {
  return { kind: 'opaque', blockReason: { kind: 'skipped', reason } };
}

function isUnchanged(before: Seen, entry: NamedEntry): boolean {
  if (before.kind === 'folder') return entry.kind === 'folder';
  if (!isLeaf(before) || before.kind !== entry.kind) return false;
  return before.stamp === entry.stamp && !before.racy;
}

function isSignpost(path: string, seen: Seen | undefined): boolean {
  return seen?.kind === 'link' || (seen?.kind === 'folder' && isHostConfiguration(nameOf(path)));
}

export class ScanSnapshot {
  readonly entries = new PathTable<Seen>();
  /** Folders that are known to be there and should be entered, but have not been. */
  readonly unlisted = new Set<string>();
  /** Folders whose children changed since they were last planned. */
  readonly touched = new Set<string>();
  /** Files that changed since they were last planned, in a way that concerns no other. */
  readonly touchedFiles = new Set<string>();
  /** Files and folders that were seen to become private. */
  readonly madePrivate = new Set<string>();
  private readonly possibleSignposts = new Set<string>();

  constructor(
    readonly side: Side,
    private readonly agreed: PathTable<Agreed>,
    private readonly rules: IgnoreRules,
    private readonly limits: SyncLimits,
  ) {}

  isListed(folder: string): boolean {
    return this.entries.children(folder) !== undefined;
  }

  /** A marked folder is not entered, but it is listed to see whether its marker is still there. */
  isLookedAt(folder: string): boolean {
    return this.isListed(folder) || this.rules.marks[this.side].has(folder);
  }

  /** A marked folder never is: whether it keeps its mark depends on all that it holds. */
  isLarge(folder: string, entries: number): boolean {
    return (this.entries.children(folder)?.size ?? -1) >= entries && !this.rules.marks[this.side].has(folder);
  }

  ignoresFile(path: string): boolean {
    return this.rules.classifierFor(parentOf(path), this.side)(nameOf(path), false) === 'ignored';
  }

  /** At and below this one. */
  foldersLookedAt(top = ''): string[] {
    const marked = [...this.rules.marks[this.side].keys()];
    return this.entries
      .folders(top)
      .concat(marked.filter((folder) => isWithin(folder, top) && !this.isListed(folder)));
  }

  /** Every link, and every folder with a held name, ignored ones too. */
  signposts(): string[] {
    for (const path of this.possibleSignposts)
      if (!isSignpost(path, this.entries.get(path))) this.possibleSignposts.delete(path);
    return [...this.possibleSignposts];
  }

  shouldEnter(folder: string): boolean {
    const seen = this.entries.get(folder);
    return folder === '' || (seen?.kind === 'folder' && !isExcluded(seen));
  }

  /** Takes a folder's complete listing. */
  take(folder: string, listed: readonly NamedEntry[]): void {
    const before = this.entries.children(folder);
    const listing = new Map<string, Seen>();
    let classify;
    let changed = before?.size !== listed.length;
    for (const entry of listed) {
      const { name } = entry;
      let seen = before?.get(name);
      if (seen) this.notePrivacy(seen, entry, folder);
      if (listing.has(name)) {
        seen = skipped('is listed twice');
        changed = true;
      } else if (!seen || !isUnchanged(seen, entry)) {
        classify ??= this.rules.classifierFor(folder, this.side);
        const exclusion = classify(name, entry.kind === 'folder');
        // A log that grows in an ignored file is no news.
        changed ||= !isExcluded(seen) || exclusion !== seen?.exclusion;
        seen = this.describe(joinPath(folder, name), entry, exclusion);
      }
      listing.set(name, seen);
    }
    this.entries.setChildren(folder, listing);
    for (const [name, seen] of before ?? []) {
      if (seen.kind === 'folder' && listing.get(name) !== seen)
        this.entries.deleteBelow(joinPath(folder, name));
    }
    for (const [name, seen] of listing) if (seen.kind === 'folder') this.follow(joinPath(folder, name), seen);
    if (changed) this.touched.add(folder);
  }

  /** Takes what a listing would show of one file, which may be that it is gone. */
  takeFile(path: string, file: FileEntry | undefined): void {
    const [folder, name, before] = [parentOf(path), nameOf(path), this.entries.get(path)];
    if (!this.isListed(folder) || (!before && !file)) return;
    if (file) {
      const entry = { ...file, name };
      if (before) this.notePrivacy(before, entry, folder);
      if (before && isUnchanged(before, entry)) return;
      const exclusion = this.rules.classifierFor(folder, this.side)(name, false);
      this.entries.set(path, this.describe(path, entry, exclusion));
      if (isExcluded(before) && exclusion === before?.exclusion) return;
    } else {
      this.entries.delete(path);
    }
    this.touchedFiles.add(path);
  }

  /** Records what we did ourselves, or learned by reading. A folder put here is empty. */
  put(path: string, seen: Seen | undefined): void {
    const isEdit = seen?.kind === 'file' && this.entries.get(path)?.kind === 'file';
    this.entries.deleteBelow(path);
    if (seen) this.entries.set(path, seen);
    else this.entries.delete(path);
    if (isSignpost(path, seen)) this.possibleSignposts.add(path);
    if (seen?.kind === 'folder') {
      this.entries.setChildren(path, new Map());
      this.touched.add(path);
    }
    if (isEdit) this.touchedFiles.add(path);
    else this.touched.add(parentOf(path));
  }

  markOpaque(path: string, blockReason: BlockReason): void {
    this.put(path, { kind: 'opaque', blockReason, exclusion: this.entries.get(path)?.exclusion });
  }

  /** Judges the children of these folders again, after a change of rules. */
  reclassify(folders: Iterable<string>): void {
    for (const folder of folders) {
      const listing = this.entries.children(folder);
      if (!listing) continue;
      const classify = this.rules.classifierFor(folder, this.side);
      for (const [name, seen] of listing) {
        const exclusion = classify(name, seen.kind === 'folder');
        if (exclusion === seen.exclusion) continue;
        seen.exclusion = exclusion;
        if (seen.kind === 'folder') this.follow(joinPath(folder, name), seen);
        this.touched.add(folder);
      }
    }
  }

  /** False below a folder that could not be listed, where nothing can be said of a path. */
  shows(path: string): boolean {
    let top = path;
    while (top !== '' && !this.isListed(parentOf(top))) top = parentOf(top);
    return this.entries.children(parentOf(top))?.get(nameOf(top))?.kind !== 'opaque';
  }

  /** Whether a file that travels is there, and has not been read yet. */
  needsHash(path: string): boolean {
    const seen = this.entries.get(path);
    return lacksHash(seen) && !isExcluded(seen);
  }

  /** The files and links at or below this path that are not known to be as agreed. */
  changedWithin(top: string): string[] {
    return [[top, this.entries.get(top)] as const, ...this.entries.below(top)].flatMap(([path, seen]) =>
      isLeaf(seen) && !isExcluded(seen) && !same(seen, this.agreed.get(path)?.version) ? path : [],
    );
  }

  private notePrivacy(seen: Seen, entry: NamedEntry, folder: string): void {
    if ((seen.kind !== 'file' && seen.kind !== 'folder') || entry.kind !== seen.kind) return;
    if (entry.private && !seen.private) this.madePrivate.add(joinPath(folder, entry.name));
    seen.private = entry.private;
  }

  private follow(folder: string, seen: Seen): void {
    if (isExcluded(seen)) this.entries.deleteBelow(folder);
    else if (!this.isListed(folder)) this.unlisted.add(folder);
  }

  private describe(path: string, entry: NamedEntry, exclusion: Exclusion | undefined): Seen {
    const seen = this.comparable(path, entry);
    seen.exclusion = exclusion;
    if (isSignpost(path, seen)) this.possibleSignposts.add(path);
    return seen;
  }

  private comparable(path: string, entry: NamedEntry): Seen {
    const { maxDepth, maxFileBytes } = this.limits;
    switch (entry.kind) {
      case 'special':
        return skipped('is a socket, a device or a pipe');
      case 'unreadable':
        return skipped(entry.reason ?? 'cannot be read, or has a name that is not UTF-8');
      case 'link':
        return { kind: 'link', target: entry.target, stamp: entry.stamp, racy: entry.racy };
      case 'folder':
        if (depthOf(path) <= maxDepth) return { kind: 'folder', private: entry.private };
        return skipped(`is more than ${count(maxDepth, 'folder')} deep, the limit maxDepth`);
      case 'file': {
        const { size, stamp, racy, mtimeMs } = entry;
        if (size > maxFileBytes)
          return skipped(`is larger than ${count(maxFileBytes, 'byte')}, the limit maxFileBytes`);
        const agreed = this.agreed.get(path);
        const known =
          agreed?.[this.side] === stamp && agreed.version.kind === 'file' ? agreed.version : undefined;
        const executable = known && entry.executable !== undefined ? known.executable : entry.executable;
        return {
          kind: 'file',
          size,
          executable,
          private: entry.private,
          mtimeMs,
          stamp,
          racy,
          hash: known?.hash,
          exclusion: undefined,
        };
      }
    }
  }
}
