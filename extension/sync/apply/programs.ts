// Which files become executable in the sandbox when they come from a disk that has no such bit.
import { FileError } from '../../sandbox/errors';

const SIGNATURES = ['#!', '\x7fELF'].map((text) => Buffer.from(text, 'latin1'));

export function startsAsProgram(start: Uint8Array = new Uint8Array()): boolean {
  return SIGNATURES.some((signature) => signature.equals(start.subarray(0, signature.length)));
}

/** The first chunk, and all of the content still. Trouble with the file is left for whoever reads that. */
export async function peekAt(
  content: AsyncIterable<Uint8Array>,
): Promise<[Uint8Array | undefined, AsyncIterable<Uint8Array>]> {
  const chunks = content[Symbol.asyncIterator]();
  const first = chunks.next();
  async function* all() {
    try {
      for (let next = await first; !next.done; next = await chunks.next()) yield next.value;
    } finally {
      await chunks.return?.();
    }
  }
  const start = await first.catch((error: unknown) => {
    if (!(error instanceof FileError)) throw error;
  });
  return [start && !start.done ? start.value : undefined, all()];
}
