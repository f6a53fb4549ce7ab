import { FileError, type FileProblem } from './errors';
import type { WordSums } from './word-sums';

/**
 * The one port behind both ends of a sync and behind the mounted folder. Paths are workspace paths.
 *
 * No operation passes through a link: a path below one has the problem `not-folder`. Trouble with one
 * path is part of the answer; a call throws only when the answer as a whole cannot be given.
 */
export interface Files {
  /**
   * Lists the direct children of each folder, and enters no other, so ignore rules live on the host alone.
   * Every folder yields at least one part, and only an iteration that ends normally is complete.
   */
  scan(folders: readonly string[]): AsyncIterable<ScanPart>;
  /** One answer per path, in order. */
  stat(paths: readonly string[]): Promise<(Entry | Trouble)[]>;
  /** One answer per path, in order. Whatever is unread of a file's content is dropped on moving on. */
  read(paths: readonly string[]): AsyncIterable<OpenFile | Trouble>;
  /** Applies changes in order, and gives one answer per change. One that fails does not stop the rest. */
  apply(changes: Iterable<Change> | AsyncIterable<Change>): Promise<(Applied | Trouble)[]>;
  /** Returns once everything applied so far would survive a power cut. */
  flush(): Promise<void>;
  watch?(listener: (event: WatchEvent) => void): Promise<Watch>;
  /** It can write from a `basis`. Otherwise such a write fails. */
  readonly patches?: boolean;
}

export interface Trouble {
  problem: FileProblem;
  /** With `busy`: the program's name, if it is known. */
  program?: string;
}

interface Stamped {
  /** Opaque. Made of inode, size, mode, mtime and ctime, so it changes whenever the entry does. */
  stamp: string;
  /**
   * The entry is so young, by its own side's clock, that another edit might leave the stamp as it is.
   * Such a stamp must not be cached. A writer avoids this for its own files by setting their mtime just
   * before the clock's present tick, which no later write can repeat.
   */
  racy: boolean;
}

export interface FileEntry extends Stamped {
  kind: 'file';
  size: number;
  mtimeMs: number;
  /** Undefined on a disk that has no such bit. */
  executable: boolean | undefined;
  /** Only its owner has any permission. */
  private?: boolean;
}

export interface LinkEntry extends Stamped {
  kind: 'link';
  target: string;
}

export interface FolderEntry {
  kind: 'folder';
  mtimeMs: number;
  private?: boolean;
  /**
   * From `stat` only, where the side can tell. It lasts as long as the folder does, restarts included, and
   * differs for another folder at the same path. It starts with the inode's number. The character after that says
   * how the rest was found, which may change with the transport.
   */
  identity?: string;
}

export type Entry =
  | FileEntry
  | LinkEntry
  | FolderEntry
  /** A socket, a device or a pipe. */
  | { kind: 'special' }
  /** The name is there, but nothing more can be learned, or it is not UTF-8. `reason` completes "It …". */
  | { kind: 'unreadable'; reason?: string };

export type NamedEntry = Entry & { name: string };

export type ScanPart = { folder: string } & ({ entries: NamedEntry[] } | Trouble);

export type Content = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface Range {
  offset: number;
  length: number;
  /** Unless the range has these, the write has `failed`. A write through a memory mapping may leave a stamp as it is. */
  sums?: WordSums;
}

/** New bytes, or a range of the basis. */
export type Piece = Uint8Array | Range;
export type Pieces = Iterable<Piece> | AsyncIterable<Piece>;

/** A file of the side that writes. Unless it can be read and keeps this stamp throughout, the write has `failed`. */
export interface Basis {
  path: string;
  stamp: string;
  pieces: Pieces;
}

export interface OpenFile {
  entry: FileEntry;
  /** Exactly `entry.size` bytes, or it throws a `FileError`, with `changed` if the file did so meanwhile. */
  content: Content;
}

/**
 * What must be at a path, immediately before it is replaced or removed. Otherwise: `changed`. A stamp also
 * requires that no program is writing the file, as far as the side can tell. Otherwise: `busy`.
 */
export type Guard = 'absent' | 'anything' | { stamp: string };

/** The parent folder must exist. `write` and `link` never replace a folder: that is `not-file`. */
export type Change =
  /**
   * Written under a temporary name and renamed. Content that throws, or is not `size` bytes, fails this
   * change alone. A replaced file keeps its permissions, and its executable bit if that is undefined.
   */
  | {
      op: 'write';
      path: string;
      guard: Guard;
      size: number;
      executable?: boolean;
      /** Nobody but the owner gets any permission, at any moment. */
      private?: boolean;
      /** In whole seconds, and in this side's past. By default it is the present. */
      mtimeMs?: number;
      content: Content;
      /** The file is made of its pieces, and `content` is empty. */
      basis?: Basis;
    }
  | { op: 'link'; path: string; guard: Guard; target: string }
  /** `exists` if anything is there, a folder too. */
  | { op: 'mkdir'; path: string; private?: boolean }
  /** Makes a file or a folder private. Anything else is `not-file`. */
  | { op: 'restrict'; path: string }
  /** Changes nothing. `busy` if a program is writing a file that is there. */
  | { op: 'probe'; path: string }
  /** Removes anything but a folder. */
  | { op: 'remove'; path: string; guard: Exclude<Guard, 'absent'> }
  /** `not-empty` unless it is, or `recursive` is set. */
  | { op: 'rmdir'; path: string; recursive?: boolean }
  /** `exists` if `to` does, unless `overwrite` is set or it is the same entry in another case. */
  | { op: 'move'; path: string; to: string; overwrite: boolean };

export interface Applied {
  /** After `write` and `link`: what was put there, and never a later edit's stamp with `racy` unset. */
  entry?: FileEntry | LinkEntry;
}

/** Hints that narrow a scan. They are never the truth. */
export type WatchEvent =
  | { kind: 'changed'; paths: string[] }
  /** Events were dropped, and the watch goes on. */
  | { kind: 'overflow' }
  /** The watch has ended. */
  | { kind: 'lost' };

export interface Watch {
  /**
   * Once this returns, changes to the direct children of these folders are reported, and maybe more.
   * Absent folders are passed over. Adding a folder twice is harmless, and needed if it was replaced.
   * Throws when the side can watch no more.
   */
  add(folders: readonly string[]): Promise<void>;
  close(): void;
}

/** Most files are small and come as an array of one chunk, which needs no waiting. */
export function onlyChunkOf(content: Content): Uint8Array | undefined {
  return Array.isArray(content) && content.length === 1 ? (content[0] as Uint8Array) : undefined;
}

export function isRange(piece: Piece): piece is Range {
  return !ArrayBuffer.isView(piece);
}

/** Tells of each chunk as it is taken, or of a small file's at once. */
export function counted(content: Content, onBytes: (bytes: number) => void): Content {
  const only = onlyChunkOf(content);
  if (only) {
    onBytes(only.length);
    return content;
  }
  return (async function* () {
    for await (const chunk of content) {
      yield chunk;
      onBytes(chunk.length);
    }
  })();
}

export function isTrouble(answer: object): answer is Trouble {
  return 'problem' in answer;
}

/** Any error that is not about one path is thrown again. */
export function asTrouble(error: unknown): Trouble {
  if (error instanceof FileError) return { problem: error.problem };
  throw error;
}
