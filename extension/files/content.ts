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
function withBit(mode: number, executable: boolean | undefined): number {
  if (executable === undefined || executable === ((mode & 0o100) !== 0)) return mode;
  return executable ? mode | 0o100 | ((mode & 0o044) >> 2) : mode & ~0o111;
}

export function isPrivate(mode: number): boolean {
  return (mode & 0o077) === 0;
}

/** The permissions of a written file, given those of the file that it replaces, or else the default ones. */
export function modeFor(write: Write, mode: number): number {
  return withBit(mode & (write.private ? 0o700 : 0o777), write.executable);
}
