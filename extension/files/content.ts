import { FileError } from '../sandbox/errors';
import { type Change, type Content, onlyChunkOf } from '../sandbox/files';

export type Write = Extract<Change, { op: 'write' }>;

/** Exactly `size` bytes, or a `FileError` whose problem cannot be mistaken for one of the target's. */
export function exactContent(write: Write): Content {
  return onlyChunkOf(write.content)?.length === write.size ? write.content : counted(write);
}

async function* counted({ content, size, path }: Write): AsyncGenerator<Uint8Array> {
  let seen = 0;
  try {
    for await (const chunk of content) {
      seen += chunk.length;
      if (seen > size) break;
      yield chunk;
    }
  } catch (cause) {
    const changed = cause instanceof FileError && cause.problem === 'changed';
    throw new FileError(changed ? 'changed' : 'failed', path, { cause });
  }
  if (seen !== size) throw new FileError('failed', path);
}

/** Whoever may read a file that becomes executable may run it. */
export function withBit(mode: number, executable: boolean | undefined): number {
  if (executable === undefined || executable === ((mode & 0o100) !== 0)) return mode;
  return executable ? mode | 0o100 | ((mode & 0o044) >> 2) : mode & ~0o111;
}
