/** Room for one listing of about half a million entries. */
export const MAX_ANSWER_BYTES = 64 * 1024 * 1024;

/** How bytes get into a sandbox and out of it. The scripts are the same for every carrier. */
export interface Carrier {
  /** The workspace, as the sandbox sees it. */
  readonly root: string;
  /** How much content one round trip moves. A few times this is held in memory. */
  readonly chunkBytes: number;
  /** Makes a new private file, at a path from the root. Throws a `FileError` when the trouble is with that file. */
  upload(name: string, bytes: Buffer): Promise<void>;
  /**
   * Runs a script of up to about a megabyte with `sh`, once, and gives its exact stdout. Its stderr and its
   * exit code mean nothing. Throws past `MAX_ANSWER_BYTES`.
   */
  run(script: string): Promise<Buffer>;
}
