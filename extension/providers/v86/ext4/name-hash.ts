// The hash by which ext4 finds a name in an indexed folder. Of those that it knows, this is the one made from TEA.

export const TEA_HASH = 2;
export const SEED_BYTES = 16;

const PIECE_BYTES = 16;
const ROUNDS = 16;
const GOLDEN_RATIO = 0x9e37_79b9;
/** This one marks the end of a listing. */
const RESERVED = 0xffff_fffe;

/** Always even: an index uses the lowest bit for itself. */
export function nameHash(name: Buffer, seed: Buffer): number {
  let [left, right] = [seed.readInt32LE(0), seed.readInt32LE(4)];
  for (let start = 0; start < name.length; start += PIECE_BYTES) {
    const key = (word: number) => keyWord(name, start, word);
    const [a, b, c, d] = [key(0), key(1), key(2), key(3)];
    let [x, y] = [left, right];
    for (let round = 1; round <= ROUNDS; round++) {
      const sum = Math.imul(round, GOLDEN_RATIO);
      x = (x + (((y << 4) + a) ^ (y + sum) ^ ((y >>> 5) + b))) | 0;
      y = (y + (((x << 4) + c) ^ (x + sum) ^ ((x >>> 5) + d))) | 0;
    }
    [left, right] = [(left + x) | 0, (right + y) | 0];
  }
  const hash = (left & ~1) >>> 0;
  return hash === RESERVED ? RESERVED - 2 : hash;
}

/** Big-endian. A word that the name does not fill starts with copies of the name's remaining length. */
function keyWord(name: Buffer, start: number, word: number): number {
  const from = start + word * 4;
  const padding = Math.imul(name.length - start, 0x0101_0101);
  return name.subarray(from, from + 4).reduce((value, byte) => (value << 8) | byte, padding);
}
