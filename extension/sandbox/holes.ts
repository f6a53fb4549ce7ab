const ZEROS = Buffer.alloc(64 * 1024);
/** No disk saves room on less than a block. */
const SMALLEST_HOLE = 4096;

/** A writer that seeks past such a chunk keeps a sparse file sparse. */
export function isHole(chunk: Uint8Array): boolean {
  if (chunk.length < SMALLEST_HOLE) return false;
  for (let at = 0; at < chunk.length; at += ZEROS.length) {
    const end = Math.min(at + ZEROS.length, chunk.length);
    if (ZEROS.compare(chunk, at, end, 0, end - at) !== 0) return false;
  }
  return true;
}
