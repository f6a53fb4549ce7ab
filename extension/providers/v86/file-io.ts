import { open, type FileHandle } from 'node:fs/promises';
import { isDiskFull, messageOf, SandpiperError } from '../../sandbox/errors';

/** Zeros stand for whatever lies past the end. */
export async function readAt(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  const bytes = Buffer.alloc(length);
  for (let done = 0; done < length;) {
    const { bytesRead } = await file.read(bytes, done, length - done, offset + done);
    if (bytesRead === 0) break;
    done += bytesRead;
  }
  return bytes;
}

export async function writeAt(file: FileHandle, offset: number, bytes: Uint8Array): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += (await file.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
  }
}

export async function withFile<T>(
  name: string,
  flags: string,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
  const file = await open(name, flags, 0o600);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/** Makes a new name, or the loss of one, survive a power cut. Windows cannot open a folder, and need not. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform !== 'win32') await withFile(folder, 'r', (file) => file.sync());
}

/** Our own errors pass unchanged. */
export function storageError(cause: unknown, file: string): SandpiperError {
  if (cause instanceof SandpiperError) return cause;
  const message = isDiskFull(cause)
    ? `This computer's disk is full, so ${file} could not be written. Free some space, then try again.`
    : `${file} could not be read or written: ${messageOf(cause)}.`;
  return new SandpiperError('failed', message, { cause });
}
