// What a path holds, as one side shows it and as both once agreed.
import { createHash, type Hash } from 'node:crypto';
import { type Entry, type FileEntry, isTrouble, type Trouble } from '../../sandbox/files';
import type { EntryKind, Side } from '../../sandbox/sync';

export const SIDES = ['local', 'sandbox'] as const;

export function otherSide(side: Side): Side {
  return side === 'local' ? 'sandbox' : 'local';
}

export type Version =
  | { kind: 'file'; size: number; hash: string; executable: boolean }
  | { kind: 'link'; target: string }
  | { kind: 'folder' };

export interface Agreed {
  version: Version;
  /** The stamp under which each side was last known to hold this version. Never a racy one. */
  local?: string;
  sandbox?: string;
  /** The local copy was written by sync, so it is not the user's own work. */
  bySync?: boolean;
}

/** Why a path stays where it is. `kept` is ignored too, but wanted back from the sandbox. */
export type Exclusion = 'ignored' | 'secret' | 'git' | 'temporary' | 'kept';

export interface SeenFile {
  kind: 'file';
  size: number;
  executable: boolean | undefined;
  private?: boolean;
  mtimeMs?: number;
  stamp: string;
  racy: boolean;
  /** Only computed when a decision depends on it, or while the file is copied. */
  hash?: string;
  exclusion?: Exclusion;
}

export interface SeenLink {
  kind: 'link';
  target: string;
  stamp: string;
  racy: boolean;
  exclusion?: Exclusion;
}

/** Something is there, but it cannot be compared. It is never taken for absent, and never replaced. */
export interface Opaque {
  kind: 'opaque';
  blockReason: BlockReason;
  exclusion?: Exclusion;
}

export type Leaf = SeenFile | SeenLink;

export type Comparable = Leaf | { kind: 'folder'; private?: boolean; exclusion?: Exclusion };

export type Seen = Comparable | Opaque;

/** Why something does not travel now. */
export interface BlockReason {
  /**
   * `skipped` lasts until the path changes, `held` until the user decides, `failed` is tried again later,
   * `unsteady` (it changed under our hands) soon, `busy` (a program is writing the target) every few
   * seconds, and `waiting` ends by itself.
   */
  kind: 'skipped' | 'held' | 'failed' | 'unsteady' | 'busy' | 'waiting' | 'halted' | 'one-way';
  reason: string;
  /** It is known when the waiting will be over. */
  timed?: boolean;
}

/** For an answer of `stat`. */
export function isFile(entry: Entry | Trouble | undefined): entry is FileEntry {
  return entry !== undefined && !isTrouble(entry) && entry.kind === 'file';
}

export function isLeaf(seen: Seen | undefined): seen is Leaf {
  return seen?.kind === 'file' || seen?.kind === 'link';
}

export function isExcluded(seen: Seen | undefined): boolean {
  return seen?.exclusion !== undefined && seen.exclusion !== 'kept';
}

export function lacksHash(seen: Seen | undefined): seen is SeenFile & { hash: undefined } {
  return seen?.kind === 'file' && seen.hash === undefined;
}

/** A file without a hash equals nothing. A side without an executable bit agrees with either value. */
export function same(a: Comparable | Version | undefined, b: Comparable | Version | undefined): boolean {
  if (a === b) return true;
  if (a?.kind === 'file' && b?.kind === 'file') {
    const sameBit = a.executable === undefined || b.executable === undefined || a.executable === b.executable;
    return a.hash !== undefined && a.hash === b.hash && sameBit;
  }
  if (a?.kind === 'link' && b?.kind === 'link') return a.target === b.target;
  return a?.kind === 'folder' && b?.kind === 'folder';
}

/** That of the first file that has one. */
export function executableBit(...candidates: (Seen | Version | undefined)[]): boolean | undefined {
  for (const candidate of candidates) {
    if (candidate?.kind === 'file' && candidate.executable !== undefined) return candidate.executable;
  }
  return undefined;
}

export function isExecutable(...candidates: (Seen | Version | undefined)[]): boolean {
  return executableBit(...candidates) ?? false;
}

export function kindOf(seen: Seen | undefined): EntryKind {
  if (seen?.kind === 'opaque') return 'file';
  return isExecutable(seen) ? 'executable' : (seen?.kind ?? 'absent');
}

export function versionOf(seen: Comparable, executable = isExecutable(seen)): Version {
  if (seen.kind === 'folder') return { kind: 'folder' };
  if (seen.kind === 'link') return { kind: 'link', target: seen.target };
  if (seen.hash === undefined) throw new Error('A file has no version before it is hashed.');
  return { kind: 'file', size: seen.size, hash: seen.hash, executable };
}

export function trustedStamp(seen: Seen | undefined): string | undefined {
  return seen?.kind === 'file' && !seen.racy ? seen.stamp : undefined;
}

export const VERSION_TEXT = /^(?:absent|folder|link:.+|(?:file|exec):\d+:[\w-]+)$/s;

/** The stored spelling of a version. */
export function versionText(version: Version | undefined): string {
  if (version?.kind === 'file') {
    return [version.executable ? 'exec' : 'file', version.size, version.hash].join(':');
  }
  return version?.kind === 'link' ? `link:${version.target}` : (version?.kind ?? 'absent');
}

export function parseVersion(text: string): Version | undefined {
  if (text === 'absent') return undefined;
  if (text === 'folder') return { kind: 'folder' };
  if (text.startsWith('link:')) return { kind: 'link', target: text.slice('link:'.length) };
  const [kind, size, hash = ''] = text.split(':');
  return { kind: 'file', size: Number(size), hash, executable: kind === 'exec' };
}

export function seenText(seen: Comparable | undefined): string {
  return versionText(seen && versionOf(seen));
}

/** Cryptographic, because a sandbox must not be able to swap a reviewed file for a twin. */
export function startHash(): Hash {
  return createHash('sha256');
}

export function finishHash(hash: Hash): string {
  return hash.digest('base64url');
}
