// The signatures of the large files that have travelled, each in a file named by that content's hash.
// They are only a cache: a block of a damaged one matches nothing, and without one, a file is sent whole.
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { AgreedState } from '../state/agreed-state';
import type { SeenFile } from '../state/entries';
import { Signature } from './signature';

/** A smaller file is sent about as quickly whole. */
export const MIN_SIGNED_BYTES = 2 ** 20;

export class Signatures {
  private readonly folder: string;
  private hasGrown = false;

  constructor(stateFolder: string) {
    this.folder = path.join(stateFolder, 'signatures');
  }

  async of({ hash, size }: SeenFile): Promise<Signature | undefined> {
    if (hash === undefined || size < MIN_SIGNED_BYTES) return undefined;
    const bytes = await readFile(path.join(this.folder, hash)).catch(() => undefined);
    return bytes && new Signature(bytes);
  }

  /** Passes on content that gives `file` its hash, and keeps its signature if all of it came. */
  async *learning(
    file: SeenFile,
    signature: Signature,
    content: AsyncIterable<Uint8Array>,
  ): AsyncGenerator<Uint8Array> {
    yield* signature.signing(content);
    if (file.hash === undefined) return;
    this.hasGrown = true;
    // Not recursive, since a state folder that was deleted must stay so.
    await mkdir(this.folder).catch(() => undefined);
    await writeFile(path.join(this.folder, file.hash), signature.bytes).catch(() => undefined);
  }

  /** Once there are new ones, removes those of versions that are no longer agreed. */
  async prune({ entries }: AgreedState): Promise<void> {
    if (!this.hasGrown) return;
    this.hasGrown = false;
    const stale = new Set(await readdir(this.folder).catch(() => []));
    for (const [, { version }] of entries.below()) if (version.kind === 'file') stale.delete(version.hash);
    for (const name of stale) await rm(path.join(this.folder, name)).catch(() => undefined);
  }
}
