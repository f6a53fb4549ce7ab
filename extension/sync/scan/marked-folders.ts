// Finds the folders that a marker gives to their side, and decides how far a sandbox's marker is believed.
import { isTrouble, type Files, type NamedEntry } from '../../sandbox/files';
import type { Listings } from '../../sandbox/listing';
import { ancestorsOf, joinPath, parentOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import { printable } from '../../sandbox/text';
import type { IgnoreRules } from '../policy/ignore-rules';
import {
  ignoresEverything,
  isEnvironmentPart,
  markKindOf,
  MAX_MARKER_BYTES,
  type MarkKind,
} from '../policy/markers';
import type { AgreedState } from '../state/agreed-state';
import { isLeaf, otherSide, SIDES } from '../state/entries';
import { collect, problemOf } from './reading';
import type { ScanSnapshot } from './snapshot';

/** How long after a folder appeared its marker may still be on the way. */
const YOUNG_MS = 30_000;

interface Sighting {
  /** What the folder held when it was last listed. */
  names: Set<string>;
  /** Since when it has had no marker and has not changed. */
  unmarkedSince?: number;
}

export class MarkedFolders {
  private readonly sightings: Record<Side, Map<string, Sighting>> = { local: new Map(), sandbox: new Map() };
  /** Where and when each folder was seen to be made. */
  private readonly births = new Map<string, { side: Side; at: number }>();
  private confirmedAt = -Infinity;
  /** The markers that the sandbox has put into folders that are not its own, by folder. */
  private readonly contested = new Map<string, string[]>();
  /** What the sandbox's new `.gitignore` files say, by folder. */
  private readonly verdicts = new Map<string, { stamp: string | undefined; isMarker: boolean }>();

  constructor(
    private readonly rules: IgnoreRules,
    private readonly snapshots: Record<Side, ScanSnapshot>,
    private readonly state: AgreedState,
    private readonly quietMs: number,
  ) {}

  /** The folders to look at again, and when. */
  unsettled(): [folder: string, at: number][] {
    return SIDES.flatMap((side) => [...this.sightings[side]]).flatMap(([folder, { unmarkedSince }]) =>
      unmarkedSince === undefined ? [] : [[folder, unmarkedSince + this.quietMs]],
    );
  }

  /** Call this once a pass that somebody waits for has scanned. What that reports as synced is never taken back. */
  confirmAll(): void {
    this.confirmedAt = performance.now();
  }

  /** The side whose copy of this folder is being removed. */
  readonly withdrawnFrom = (folder: string): Side | undefined => {
    const maker = SIDES.find((side) => this.rules.marks[side].get(folder)?.isWithdrawing);
    return maker && otherSide(maker);
  };

  /** Here, such a marker would hide the user's files from sync. What comes with it may be half an environment. */
  holdReason(path: string): string | undefined {
    if (this.contested.size === 0) return undefined;
    for (const folder of [...ancestorsOf(path), '']) {
      const markers = this.contested.get(folder)?.map((name) => joinPath(folder, name)) ?? [];
      if (markers.includes(path)) return 'It would make its folder pass for a virtual environment or a cache';
      const [marker] = markers;
      const isPart =
        folder === ''
          ? markers.includes('pyvenv.cfg') && isEnvironmentPart(path)
          : !this.snapshots.local.entries.get(path);
      if (marker && isPart)
        return `It may be part of the virtual environment or cache that "${printable(marker)}" marks`;
    }
    return undefined;
  }

  /** Call this before the snapshot takes the listings. */
  async update(side: Side, files: Files, listings: Listings, listedAt: number): Promise<void> {
    if (side === 'sandbox') await this.readIgnoreFiles(files, listings);
    const changed = new Set<string>();
    for (const [folder, entries] of listings) {
      if (isTrouble(entries)) continue;
      this.noteBirth(side, folder, listedAt);
      const before = this.rules.marks[side].has(folder);
      this.judge(side, folder, entries, listedAt);
      if (this.rules.marks[side].has(folder) !== before) changed.add(folder);
    }
    this.reclassify(changed);
  }

  /** Call this once a side has been scanned. */
  dropFinished(side: Side): void {
    const { entries } = this.snapshots[side];
    const changed = new Set<string>();
    for (const [folder, mark] of this.rules.marks[side]) {
      if (entries.get(folder)?.kind !== 'folder') {
        this.unmark(side, folder);
        changed.add(folder);
      } else if (mark.isWithdrawing && !this.state.entries.get(folder)) {
        mark.isWithdrawing = false;
        changed.add(folder);
      }
    }
    for (const byFolder of side === 'sandbox' ? [this.contested, this.verdicts] : [])
      for (const folder of byFolder.keys())
        if (folder !== '' && !entries.get(folder)) byFolder.delete(folder);
    const isGone = (folder: string) => SIDES.every((one) => !this.snapshots[one].entries.get(folder));
    if (this.births.size > 2 * entries.size && side === 'sandbox')
      for (const folder of this.births.keys()) if (isGone(folder)) this.births.delete(folder);
    this.reclassify(changed);
  }

  private noteBirth(side: Side, folder: string, at: number): void {
    if (this.snapshots[side].isLookedAt(folder) || this.state.entries.get(folder)) return;
    if (this.snapshots[otherSide(side)].entries.get(folder)) this.births.delete(folder);
    else this.births.set(folder, { side, at });
  }

  private isYoung(side: Side, folder: string): boolean {
    const birth = this.births.get(folder);
    return birth?.side === side && birth.at > Math.max(this.confirmedAt, performance.now() - YOUNG_MS);
  }

  private agreedFilesIn(folder: string): string[] {
    return [...this.state.entries.below(folder)].flatMap(([path, { version }]) =>
      version.kind === 'folder' ? [] : path,
    );
  }

  private judge(side: Side, folder: string, entries: NamedEntry[], listedAt: number): void {
    const markers = entries.filter((entry) => this.isMarker(side, folder, entry));
    const kind: MarkKind = markers.some((entry) => markKindOf(entry) === 'environment')
      ? 'environment'
      : 'cache';
    const mark = this.rules.marks[side].get(folder);
    const isBelieved = markers.length > 0 && (side === 'local' ? folder !== '' : !this.isUsers(folder));
    if (side === 'sandbox') {
      // An ignore file is held in any case.
      const names = markers.map(({ name }) => name).filter((name) => name !== '.gitignore');
      this.contest(folder, isBelieved || (folder !== '' && this.rules.isAskedFor(folder)) ? [] : names);
    }
    if (isBelieved) {
      this.rules.marks[side].set(folder, {
        kind,
        isWithdrawing: mark?.isWithdrawing ?? this.isHalfCopied(side, folder),
      });
      this.sightings[side].set(folder, { names: new Set(entries.map(({ name }) => name)) });
    } else if (mark && (markers.length > 0 || !this.isBeingRemoved(side, folder, entries, listedAt))) {
      this.unmark(side, folder);
    }
  }

  /** One that git tracks is part of the project, such as a test's sample. */
  private isMarker(side: Side, folder: string, entry: NamedEntry): boolean {
    if (!markKindOf(entry)) return false;
    const path = joinPath(folder, entry.name);
    if (this.rules.isTracked(path)) return false;
    if (entry.name !== '.gitignore') return true;
    return side === 'local'
      ? ignoresEverything(this.rules.textOf(path))
      : this.verdicts.get(folder)?.isMarker === true;
  }

  /** Whether a mark in the sandbox would hide something that is the user's, or that the user has been told of. */
  private isUsers(folder: string): boolean {
    if (folder === '' || this.rules.isTracked(folder)) return true;
    const { entries } = this.snapshots.sandbox;
    if (entries.get(folder)?.exclusion !== undefined || this.rules.marks.sandbox.has(folder)) return false;
    const synced = this.agreedFilesIn(folder);
    if (this.rules.isWantedBack(folder) && synced.every((path) => this.state.generated.has(path)))
      return false;
    if (synced.length > 0) return !this.isHalfCopied('sandbox', folder);
    // What waits for review must not drop out of sight either.
    return (
      !this.isYoung('sandbox', folder) &&
      [...entries.below(folder)].some(([, seen]) => isLeaf(seen) && !seen.exclusion)
    );
  }

  /** Whether this side made the folder, and all that the other has of it came just now or is only empty folders. */
  private isHalfCopied(maker: Side, folder: string): boolean {
    const { entries, generated } = this.state;
    if (!entries.get(folder) || this.births.get(folder)?.side !== maker) return false;
    const { rules } = this;
    if (rules.isTracked(folder) || rules.isAskedFor(folder) || rules.isWantedBack(folder)) return false;
    const isMakers = (path: string) =>
      maker === 'sandbox' ? generated.has(path) : !entries.get(path)?.bySync;
    const isYoung = this.isYoung(maker, folder);
    return this.agreedFilesIn(folder).every((path) => isYoung && isMakers(path));
  }

  /**
   * `rm -r` may take the marker first. What is left of an environment is of no use to anybody, but a cache that
   * stays as it is may have lost its marker on purpose. A new name means a new use.
   */
  private isBeingRemoved(side: Side, folder: string, entries: NamedEntry[], listedAt: number): boolean {
    const last = this.sightings[side].get(folder);
    if (!last || !entries.every(({ name }) => last.names.has(name))) return false;
    if (this.rules.marks[side].get(folder)?.kind === 'environment') return true;
    if (entries.length < last.names.size) last.unmarkedSince = undefined;
    last.names = new Set(entries.map(({ name }) => name));
    last.unmarkedSince ??= performance.now();
    return listedAt < last.unmarkedSince + this.quietMs;
  }

  private unmark(side: Side, folder: string): void {
    this.rules.marks[side].delete(folder);
    this.sightings[side].delete(folder);
  }

  private contest(folder: string, markers: string[]): void {
    if (markers.join() === (this.contested.get(folder)?.join() ?? '')) return;
    if (markers.length > 0) this.contested.set(folder, markers);
    else this.contested.delete(folder);
    const { entries, touched } = this.snapshots.sandbox;
    for (const below of entries.folders(folder)) touched.add(below);
  }

  private reclassify(folders: ReadonlySet<string>): void {
    if (folders.size === 0) return;
    for (const snapshot of Object.values(this.snapshots)) {
      snapshot.reclassify(
        new Set([...folders].flatMap((folder) => [parentOf(folder), ...snapshot.entries.folders(folder)])),
      );
      for (const folder of folders)
        if (snapshot.isListed(parentOf(folder))) snapshot.touched.add(parentOf(folder));
    }
  }

  /** One that has been synced is the user's, and its rules are read on the local side. */
  private async readIgnoreFiles(sandbox: Files, listings: Listings): Promise<void> {
    const folders: string[] = [];
    for (const [folder, entries] of listings) {
      if (isTrouble(entries) || folder === '') continue;
      const entry = entries.find(({ name }) => name === '.gitignore');
      if (
        entry?.kind !== 'file' ||
        entry.size > MAX_MARKER_BYTES ||
        this.state.entries.get(joinPath(folder, entry.name))
      )
        this.verdicts.delete(folder);
      else if (this.verdicts.get(folder)?.stamp !== entry.stamp) folders.push(folder);
    }
    if (folders.length === 0) return;
    let index = 0;
    for await (const file of sandbox.read(folders.map((folder) => joinPath(folder, '.gitignore')))) {
      const folder = folders[index++] ?? '';
      if (isTrouble(file) || file.entry.size > MAX_MARKER_BYTES) continue;
      await problemOf(file.content, async (content) => {
        const isMarker = ignoresEverything(new TextDecoder().decode(await collect(content)));
        this.verdicts.set(folder, { stamp: file.entry.racy ? undefined : file.entry.stamp, isMarker });
      });
    }
  }
}
