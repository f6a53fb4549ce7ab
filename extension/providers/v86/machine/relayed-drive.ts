import type { Drive } from './emulator';
import { Outbox } from './outbox';
import { PART_BYTES, type Write } from './protocol';

const BLOCK_BYTES = 32 * 1024;
/** A scattered read fetches this many blocks. Reading on from there doubles it, up to a whole part. */
const MIN_AHEAD = 4;
const MAX_AHEAD = PART_BYTES / BLOCK_BYTES;
/** The guest has a cache of its own, so this need only hold what was read ahead. */
const CACHED_BLOCKS = (16 << 20) / BLOCK_BYTES;
/** Writes wait while this much is on its way to the store. */
const MAX_UNCONFIRMED = 8 << 20;

/** The far end of a drive. It carries out calls in order, and gives zeros past its end. */
export interface Store {
  read(offset: number, length: number): Promise<Uint8Array>;
  write(writes: Write[]): Promise<void>;
  flush(): Promise<void>;
}

/** A drive with a write cache: a write is done at once, and lasts only after a flush. */
export class RelayedDrive implements Drive {
  readonly traffic = { read: 0, written: 0 };
  /** The least recently used comes first. */
  readonly #cache = new Map<number, Uint8Array>();
  readonly #writes: Outbox<Write>;
  #ahead = MIN_AHEAD;
  #nextBlock = -1;

  constructor(
    readonly bytes: number,
    private readonly store: Store,
  ) {
    this.#writes = new Outbox((batch) => store.write(batch));
  }

  read(offset: number, length: number): Uint8Array | Promise<Uint8Array> {
    this.traffic.read += length;
    return this.#fill(offset, new Uint8Array(length), 0);
  }

  write(offset: number, bytes: Uint8Array): Promise<void> | undefined {
    this.traffic.written += bytes.length;
    for (let done = 0; done < bytes.length;) {
      const within = (offset + done) % BLOCK_BYTES;
      const piece = bytes.subarray(done, done + BLOCK_BYTES - within);
      this.#cache.get(blockOf(offset + done))?.set(piece, within);
      done += piece.length;
    }
    // The emulator reuses its buffer.
    this.#writes.push({ offset, bytes: new Uint8Array(bytes) }, bytes.length);
    return this.#writes.backlog > MAX_UNCONFIRMED ? this.#writes.drain() : undefined;
  }

  flush(): Promise<void> {
    this.#writes.sendAll();
    return this.store.flush();
  }

  #fill(offset: number, result: Uint8Array, done: number): Uint8Array | Promise<Uint8Array> {
    while (done < result.length) {
      const index = blockOf(offset + done);
      const block = this.#cache.get(index);
      if (!block) {
        const needed = blockOf(offset + result.length - 1) - index + 1;
        return this.#fetch(index, needed).then(() => this.#fill(offset, result, done));
      }
      this.#cache.delete(index);
      this.#cache.set(index, block);
      const within = (offset + done) % BLOCK_BYTES;
      const piece = block.subarray(within, within + result.length - done);
      result.set(piece, done);
      done += piece.length;
    }
    return result;
  }

  async #fetch(first: number, needed: number): Promise<void> {
    this.#ahead = first === this.#nextBlock ? Math.min(this.#ahead * 2, MAX_AHEAD) : MIN_AHEAD;
    const count = Math.min(Math.max(needed, this.#ahead), MAX_AHEAD);
    this.#nextBlock = first + count;
    this.#writes.sendAll();
    const { written } = this.traffic;
    const bytes = await this.store.read(first * BLOCK_BYTES, count * BLOCK_BYTES);
    // A write in the meantime may have outdated the answer. The caller misses again, and asks anew.
    if (written !== this.traffic.written) return;
    for (let i = 0; i < count; i++) {
      this.#cache.delete(first + i);
      this.#cache.set(first + i, new Uint8Array(bytes.subarray(i * BLOCK_BYTES, (i + 1) * BLOCK_BYTES)));
    }
    for (const index of this.#cache.keys()) {
      if (this.#cache.size <= CACHED_BLOCKS) break;
      this.#cache.delete(index);
    }
  }
}

function blockOf(offset: number): number {
  return Math.floor(offset / BLOCK_BYTES);
}
