// Tells a file as ranges of its last version and new bytes. A block is only ever taken for another by its SHA-256.
import type { Piece, Range } from '../../sandbox/files';
import { addWords, NO_WORDS } from '../../sandbox/word-sums';
import { anchorAt, BLOCK_BYTES, digestAt, joined, rolled, type Signature } from './signature';

/** A longer range is cut, so that the other side copies while this one reads on. */
const MAX_RANGE_BYTES = 4 * 2 ** 20;
/** A search is slow, and any one finds a shift of any length. So in a long run of new bytes, few are made. */
const EAGER_SEARCHES = 8;
const SEARCH_EVERY = 16;
/** Repetitive content has a false anchor at every turn. */
const MAX_FALSE_ANCHORS = 4;

class Blocks {
  private readonly byDigest = new Map<number, number>();
  private readonly anchors = new Set<number>();

  constructor(private readonly old: Signature) {
    for (let block = old.blocks - 1; block >= 0; block--) {
      this.byDigest.set(old.digestOf(block).readUIntLE(0, 6), block);
      this.anchors.add(old.anchorOf(block));
    }
  }

  /** Of equal blocks, it prefers `next`, which makes the last range longer. */
  find(digest: Buffer, next?: number): number | undefined {
    const isIt = (block?: number) =>
      block !== undefined && block < this.old.blocks && this.old.digestOf(block).equals(digest);
    return isIt(next) ? next : [this.byDigest.get(digest.readUIntLE(0, 6))].find(isIt);
  }

  /** Where an old block starts, less than a block after `start`. */
  search(bytes: Buffer, start: number): number | undefined {
    const last = Math.min(start + BLOCK_BYTES - 1, bytes.length - BLOCK_BYTES);
    let anchor = anchorAt(bytes, start);
    for (let at = start + 1, tries = 0; at <= last && tries < MAX_FALSE_ANCHORS; at++) {
      anchor = rolled(anchor, bytes, at - 1);
      if (!this.anchors.has(anchor)) continue;
      if (this.find(digestAt(bytes, at)) !== undefined) return at;
      tries++;
    }
    return undefined;
  }
}

/** `content` must come through the `signing` of `fresh`, which spares hashing a block that has not shifted twice. */
export async function* difference(
  content: AsyncIterable<Uint8Array>,
  fresh: Signature,
  old: Signature,
): AsyncGenerator<Piece> {
  const blocks = new Blocks(old);
  let bytes: Buffer = Buffer.alloc(0);
  /** Where `bytes` starts in the file. */
  let position = 0;
  let range: Required<Range> | undefined;
  let misses = 0;

  function take(length: number): Buffer {
    const taken = bytes.subarray(0, length);
    bytes = bytes.subarray(length);
    position += length;
    return taken;
  }

  function* tell(hasEnded: boolean): Generator<Piece> {
    while (bytes.length >= BLOCK_BYTES) {
      const digest =
        position % BLOCK_BYTES === 0 ? fresh.digestOf(position / BLOCK_BYTES) : digestAt(bytes, 0);
      const next = range && (range.offset + range.length) / BLOCK_BYTES;
      const block = blocks.find(digest, next);
      // A search looks a block ahead. Only it waits for more, since joining what is left to a chunk copies both.
      if (block === undefined && !hasEnded && bytes.length < 2 * BLOCK_BYTES) return;
      if (range && (block !== next || range.length >= MAX_RANGE_BYTES)) {
        yield range;
        range = undefined;
      }
      if (block === undefined) {
        const searches = ++misses <= EAGER_SEARCHES || misses % SEARCH_EVERY === 0;
        yield take((searches ? blocks.search(bytes, 0) : undefined) ?? BLOCK_BYTES);
      } else {
        misses = 0;
        range ??= { offset: block * BLOCK_BYTES, length: 0, sums: NO_WORDS };
        range.length += BLOCK_BYTES;
        range.sums = addWords(range.sums, take(BLOCK_BYTES));
      }
    }
  }

  for await (const chunk of content) {
    bytes = joined(bytes, chunk);
    yield* tell(false);
  }
  yield* tell(true);
  if (range) yield range;
  if (bytes.length > 0) yield bytes;
}
