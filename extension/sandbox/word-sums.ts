/** A checksum that is quick even in an emulator: the sum of the little-endian 32-bit words, and the sum of those sums. */
export type WordSums = readonly [number, number];

export const NO_WORDS: WordSums = [0, 0];

/** Bytes after the last whole word are left out. */
export function addWords([words, sums]: WordSums, bytes: Uint8Array): WordSums {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let first = words | 0;
  let second = sums | 0;
  for (let at = 0, last = bytes.length - 4; at <= last; at += 4) {
    first = (first + view.getInt32(at, true)) | 0;
    second = (second + first) | 0;
  }
  return [first >>> 0, second >>> 0];
}
