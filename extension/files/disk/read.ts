import { closeSync, constants, fstatSync, lstatSync, openSync, readSync } from 'node:fs';
import { FileError } from '../../sandbox/errors';
import {
  isRange,
  type Basis,
  type FileEntry,
  type OpenFile,
  type Range,
  type Trouble,
} from '../../sandbox/files';
import { addWords, NO_WORDS } from '../../sandbox/word-sums';
import { fileEntry, stampOf } from './entries';
import { troubleOf, type Walk } from './walk';

const CHUNK_BYTES = 256 * 1024;

/** What was a file a moment ago may be a link or a pipe by now. */
export const OPEN_PLAINLY = constants.O_NOFOLLOW | constants.O_NONBLOCK;

export async function* readFiles(walk: Walk, paths: readonly string[]): AsyncGenerator<OpenFile | Trouble> {
  for (const path of paths) {
    if (walk.shouldYield) await walk.yield();
    let source: Source | undefined;
    try {
      source = new Source(walk, path);
      const { entry } = source;
      if (entry.size > CHUNK_BYTES) {
        yield { entry, content: source.chunks() };
      } else {
        const content = entry.size === 0 ? [] : [source.chunkAt(0)];
        source.close();
        yield { entry, content };
      }
    } catch (error) {
      yield troubleOf(error);
    } finally {
      source?.close();
    }
  }
}

/** The bytes that the pieces stand for. */
export async function* joinPieces(walk: Walk, { path, stamp, pieces }: Basis): AsyncGenerator<Uint8Array> {
  const source = new Source(walk, path);
  try {
    if (source.entry.stamp !== stamp) throw new FileError('failed', path);
    for await (const piece of pieces) yield* isRange(piece) ? source.range(piece) : [piece];
  } finally {
    source.close();
  }
}

class Source {
  readonly entry: FileEntry;
  private descriptor: number | undefined;

  constructor(
    private readonly walk: Walk,
    private readonly path: string,
  ) {
    const location = walk.locate(path);
    const now = Date.now();
    const stats = lstatSync(location);
    if (!stats.isFile()) throw new FileError('not-file', path);
    this.entry = fileEntry(stats, now, walk.traits);
    this.descriptor = openSync(location, constants.O_RDONLY | OPEN_PLAINLY);
  }

  async *chunks(): AsyncGenerator<Uint8Array> {
    for (let position = 0; position < this.entry.size; position += CHUNK_BYTES) {
      if (this.walk.shouldYield) await this.walk.yield();
      yield this.chunkAt(position);
    }
  }

  /** Any trouble is `failed`, since `changed` would be taken for that of the file that is written. */
  *range({ offset, length, sums }: Range): Generator<Uint8Array> {
    const end = offset + length;
    let found = NO_WORDS;
    try {
      for (let position = offset; position < end; position += CHUNK_BYTES) {
        const chunk = this.chunkAt(position, end);
        if (sums) found = addWords(found, chunk);
        yield chunk;
      }
    } catch (cause) {
      throw new FileError('failed', this.path, { cause });
    }
    if (sums && sums.join() !== found.join()) throw new FileError('failed', this.path);
  }

  /** Hands out only bytes of the version that `entry` describes. */
  chunkAt(position: number, end = this.entry.size): Uint8Array {
    if (this.descriptor === undefined) throw new FileError('failed', this.path);
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - position));
    let filled = 0;
    try {
      while (filled < chunk.length) {
        const read = readSync(this.descriptor, chunk, filled, chunk.length - filled, position + filled);
        if (read === 0) break;
        filled += read;
      }
      if (filled === chunk.length && stampOf(fstatSync(this.descriptor)) === this.entry.stamp) return chunk;
    } catch (cause) {
      throw new FileError(troubleOf(cause).problem, this.path, { cause });
    }
    throw new FileError('changed', this.path);
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }
}
