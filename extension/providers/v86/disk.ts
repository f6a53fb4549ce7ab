// A sandbox's disk: a sparse file that only the service opens.
import { execFile } from 'node:child_process';
import { open, type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { hasCode, SandpiperError } from '../../sandbox/errors';
import { printable } from '../../sandbox/text';
import { readAt, storageError, syncFolder, withFile, writeAt } from './file-io';
import type { Write } from './machine/protocol';
import type { Store } from './machine/relayed-drive';

/** Runs of zeros are looked for in pieces of this size. Smaller ones save more space, and cost more calls. */
const PIECE_BYTES = 32 * 1024;
const ZEROS = Buffer.alloc(PIECE_BYTES);

/** Returns a warning if the file takes all of its size at once. */
export async function createDisk(
  name: string,
  bytes: number,
  platform = process.platform,
): Promise<string | undefined> {
  const refusal = await withFile(name, 'wx', async (file) => {
    const refusal = platform === 'win32' ? await makeSparse(name) : undefined;
    await file.truncate(bytes);
    await file.sync();
    return refusal;
  });
  await syncFolder(path.dirname(name));
  if (refusal === undefined) return undefined;
  return (
    `The sandbox's disk takes its full ${bytes / 2 ** 30} GB at once, and so does each checkpoint, because Windows ` +
    `would not make ${name} sparse (${refusal}). Set SANDPIPER_HOME to a folder on an NTFS drive.`
  );
}

/** NTFS makes a file sparse only on request. Returns why it would not. */
function makeSparse(name: string): Promise<string | undefined> {
  const fsutil = path.join(process.env.SystemRoot ?? '', 'System32', 'fsutil.exe');
  return promisify(execFile)(fsutil, ['sparse', 'setflag', name], { windowsHide: true }).then(
    () => undefined,
    (error: Error & { stdout?: string }) =>
      printable((error.stdout?.trim() || error.message).split(/\r?\n/)[0] ?? ''),
  );
}

/** Hands each disk to one machine at a time. */
export class Disks {
  readonly #leases = new Map<string, Lease>();
  readonly #oneAtATime = pLimit(1);

  /** Ends any earlier lease first. */
  lease(name: string, bytes: number): Promise<Lease> {
    return this.#oneAtATime(async () => {
      await this.#leases.get(name)?.release();
      const lease = new Lease(name, bytes, await openDisk(name, bytes), () => this.#leases.delete(name));
      this.#leases.set(name, lease);
      return lease;
    });
  }
}

async function openDisk(name: string, bytes: number): Promise<FileHandle> {
  const damaged = (what: string) =>
    new SandpiperError(
      'damaged',
      `The sandbox's disk, ${name}, ${what}. Put it back from a backup, or destroy the sandbox.`,
    );
  const file = await open(name, 'r+').catch((error: unknown) => {
    throw hasCode(error, 'ENOENT') ? damaged('is missing') : storageError(error, name);
  });
  if ((await file.stat()).size === bytes) return file;
  await file.close();
  throw damaged('has the wrong size');
}

/** Carries out calls in order. After one fails none follows, so the file is always as after a power cut. */
export class Lease implements Store {
  readonly #inOrder = pLimit(1);
  #failure: Error | undefined;
  #released: Promise<void> | undefined;
  #unsynced = false;

  constructor(
    private readonly name: string,
    private readonly bytes: number,
    private readonly file: FileHandle,
    private readonly onReleased: () => void,
  ) {}

  read(offset: number, length: number): Promise<Uint8Array> {
    return this.#enqueue(() => readAt(this.file, offset, length));
  }

  write(writes: Write[]): Promise<void> {
    return this.#enqueue(async () => {
      this.#unsynced = true;
      for (const { offset, bytes } of writes) {
        // The guest sees a larger drive than this file, and must not make it grow.
        await this.#writeSparsely(offset, bytes.subarray(0, Math.max(this.bytes - offset, 0)));
      }
    });
  }

  flush(): Promise<void> {
    return this.#enqueue(async () => {
      if (this.#unsynced) await this.file.datasync();
      this.#unsynced = false;
    });
  }

  /** Finishes the calls made so far, and refuses later ones. */
  release(): Promise<void> {
    // A failure has already been thrown at the call that met it.
    this.#released ??= this.flush()
      .catch(() => {})
      .then(() => this.file.close())
      .finally(this.onReleased);
    return this.#released;
  }

  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    if (this.#released) {
      return Promise.reject(new SandpiperError('refused', `This machine no longer holds ${this.name}.`));
    }
    return this.#inOrder(async () => {
      if (this.#failure) throw this.#failure;
      try {
        return await work();
      } catch (error) {
        throw (this.#failure = storageError(error, this.name));
      }
    });
  }

  /** Zeros are not written over zeros, so holes stay holes. */
  async #writeSparsely(offset: number, bytes: Uint8Array): Promise<void> {
    let written = 0;
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      const piece = bytes.subarray(at, at + PIECE_BYTES);
      if (!isZero(piece) || !isZero(await readAt(this.file, offset + at, piece.length))) continue;
      await writeAt(this.file, offset + written, bytes.subarray(written, at));
      written = at + piece.length;
    }
    await writeAt(this.file, offset + written, bytes.subarray(written));
  }
}

function isZero(piece: Uint8Array): boolean {
  return ZEROS.subarray(0, piece.length).equals(piece);
}
