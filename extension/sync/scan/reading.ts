// Reading files that a scan has seen: to hash them, or to hand their bytes on.
import type { Hash } from 'node:crypto';
import { explainProblem, FileError, type FileProblem } from '../../sandbox/errors';
import { isTrouble, onlyChunkOf, type Content, type Files, type Trouble } from '../../sandbox/files';
import { printable } from '../../sandbox/text';
import { finishHash, startHash, type SeenFile, type BlockReason } from '../state/entries';

/** A file up to this size is held whole. A larger one streams. */
export const SMALL_FILE = 256 * 1024;

export const CHANGED: BlockReason = { kind: 'unsteady', reason: 'keeps changing' };

export function readBlockReason(problem: FileProblem): BlockReason {
  if (['changed', 'absent', 'not-file', 'not-folder'].includes(problem)) return CHANGED;
  return {
    kind: problem === 'denied' || problem === 'bad-name' ? 'skipped' : 'failed',
    reason: explainProblem(problem),
  };
}

/** Who keeps a file busy. */
export function programOf({ program }: Trouble): string {
  return program ? printable(program.slice(0, 40)) : 'a program';
}

export async function collect(content: Content): Promise<Uint8Array> {
  const chunks = [];
  for await (const chunk of content) chunks.push(chunk);
  return chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
}

export interface Wanted {
  path: string;
  file: SeenFile;
}

/**
 * Gives the file its hash, or throws if it already has another. The last chunk comes only after that, and
 * after `onHashed`, so nobody can have received all of a file that turns out to be the wrong one.
 */
export async function* hashing(
  wanted: Wanted,
  content: Content,
  signal?: AbortSignal,
  onHashed?: () => void,
): AsyncIterable<Uint8Array> {
  const hash = startHash();
  let last: Uint8Array | undefined;
  for await (const chunk of content) {
    signal?.throwIfAborted();
    if (chunk.length === 0) continue;
    if (last) yield last;
    hash.update(chunk);
    last = chunk;
  }
  confirmHash(wanted, hash);
  onHashed?.();
  if (last) yield last;
}

/** Like `hashing`, for a small file. */
export async function readWhole(wanted: Wanted, content: Content): Promise<Uint8Array> {
  const bytes = onlyChunkOf(content) ?? (await collect(content));
  confirmHash(wanted, startHash().update(bytes));
  return bytes;
}

function confirmHash({ path, file }: Wanted, hash: Hash): void {
  const digest = finishHash(hash);
  if ((file.hash ??= digest) !== digest) throw new FileError('changed', path);
}

/** Opens each file in turn, in one call. One that is no longer what the scan saw comes as a problem. */
export async function* openSeen<T extends Wanted>(
  files: Files,
  wanted: readonly T[],
): AsyncIterable<[T, Content | FileProblem]> {
  if (wanted.length === 0) return;
  let index = 0;
  for await (const opened of files.read(wanted.map(({ path }) => path))) {
    const item = wanted[index++];
    if (!item) return;
    if (isTrouble(opened)) {
      yield [item, opened.problem];
    } else if (opened.entry.stamp !== item.file.stamp || opened.entry.size !== item.file.size) {
      yield [item, 'changed'];
    } else {
      // What is read after the stamp has aged is what that stamp stands for.
      if (item.file.hash === undefined) item.file.racy &&= opened.entry.racy;
      yield [item, opened.content];
    }
  }
}

/** Runs something that reads one file, and tells trouble with that file from a failure of the whole call. */
export async function problemOf(
  content: Content | FileProblem,
  use: (content: Content) => Promise<void>,
): Promise<FileProblem | undefined> {
  if (typeof content === 'string') return content;
  try {
    await use(content);
    return undefined;
  } catch (error) {
    if (error instanceof FileError) return error.problem;
    throw error;
  }
}

/** Small files that were read for their hash, kept for the length of a pass in case they must be copied. */
export class ContentCache {
  private readonly contents = new Map<SeenFile, Uint8Array>();
  private room = 16 * SMALL_FILE;

  get(file: SeenFile): Uint8Array | undefined {
    return this.contents.get(file);
  }

  /** Hashes the files, and returns those that could not be. */
  async hash(
    files: Files,
    wanted: readonly Wanted[],
    signal: AbortSignal,
  ): Promise<Map<string, BlockReason>> {
    const blockReasons = new Map<string, BlockReason>();
    for await (const [item, opened] of openSeen(files, wanted)) {
      signal.throwIfAborted();
      const problem = await problemOf(opened, async (content) => {
        const fits = item.file.size <= Math.min(this.room, SMALL_FILE);
        const chunks = [];
        for await (const chunk of hashing(item, content, signal)) if (fits) chunks.push(chunk);
        if (!fits) return;
        this.contents.set(item.file, Buffer.concat(chunks));
        this.room -= item.file.size;
      });
      if (problem) blockReasons.set(item.path, readBlockReason(problem));
    }
    return blockReasons;
  }
}
