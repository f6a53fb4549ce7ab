// What sync must know of this computer beyond the files of the synced folder: git's view, and where links lead.

export interface FolderContext {
  /**
   * For the root, the repository that it lies in. For any other workspace path, the one that starts there.
   * The answer is the same object for as long as nothing that it was made from has changed.
   */
  repositoryAt(folder: string): Promise<Repository | undefined>;
  /** Whether `repositoryAt` may now answer differently. It starts no program. */
  isStale(folder: string): boolean;
  /** The places in the folder that these lead to now. Folders are searched for further links, unless `isOpaque`. */
  follow(origins: readonly Origin[], isOpaque: (name: string) => boolean): Lead[];
  /** The entries of the folders between the root and the top of its repository, as relative paths. */
  entriesAbove(): string[];
}

export interface Repository {
  /** The way from the repository's top to the folder that was asked about. */
  prefix: string;
  ignoreCase: boolean;
  /** The rules that are not in the folder's own `.gitignore` files, weakest first. */
  excludes: ExcludeFile[];
  /** From the folder that was asked about. */
  tracked: readonly string[];
  /** Those of them that have the executable bit in the index. */
  executable: readonly string[];
  /** What git runs or obeys. */
  origins: Origin[];
}

export interface ExcludeFile {
  file: string;
  /** The folder that its patterns start from, as a path from the repository's top. */
  base: string;
  text: string;
}

export interface Origin {
  /** What the user knows it by: a path, or a key of git's configuration. */
  name: string;
  /** Absolute, or from the root. It need not exist. */
  location: string;
  /** It matters only as a file, as a word in a command does. */
  fileOnly?: boolean;
}

export interface Lead {
  /** Of the origin, or of the link within it. */
  name: string;
  path: string;
  /** A `tree` or a `file` is where it ends. On the `way` there, a link would send it elsewhere. */
  role: 'tree' | 'file' | 'way';
}
