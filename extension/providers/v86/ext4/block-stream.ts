import type { Store } from '../machine/relayed-drive';
import { BLOCK_BYTES, blocksFor } from './layout';

const PART_BYTES = 2 ** 20;

/** Writes one block after the other, in large parts. One part is on its way while the next is filled. */
export class BlockStream {
  #part = Buffer.alloc(PART_BYTES);
  #filled = 0;
  #partOffset: number;
  #writing: Promise<void> = Promise.resolve();

  constructor(
    private readonly store: Pick<Store, 'write'>,
    firstBlock: number,
  ) {
    this.#partOffset = firstBlock * BLOCK_BYTES;
  }

  /** The first block that nothing has been written to. */
  get next(): number {
    return blocksFor(this.#partOffset + this.#filled);
  }

  async write(bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length;) {
      if (this.#filled === PART_BYTES) await this.#send();
      const piece = bytes.subarray(done, done + PART_BYTES - this.#filled);
      this.#part.set(piece, this.#filled);
      this.#filled += piece.length;
      done += piece.length;
    }
  }

  /** The rest of the block holds zeros. */
  endBlock(): void {
    this.#filled = blocksFor(this.#filled) * BLOCK_BYTES;
  }

  /** What comes next is written over this block and those after it. */
  async rewind(block: number): Promise<void> {
    await this.#send();
    this.#partOffset = block * BLOCK_BYTES;
  }

  async drain(): Promise<void> {
    await this.#send();
    await this.#writing;
  }

  async #send(): Promise<void> {
    await this.#writing;
    this.endBlock();
    this.#writing = this.store.write([
      { offset: this.#partOffset, bytes: this.#part.subarray(0, this.#filled) },
    ]);
    // The next call throws it.
    this.#writing.catch(() => {});
    this.#partOffset += this.#filled;
    this.#part = Buffer.alloc(PART_BYTES);
    this.#filled = 0;
  }
}
