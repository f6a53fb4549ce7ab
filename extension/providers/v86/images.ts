// Copies of the guest images that sandboxes were made from, since an upgrade deletes the original.
import { constants } from 'node:fs';
import { copyFile, mkdir, readdir, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import * as z from 'zod';
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import { renameWhenReleased } from '../../sandbox/rename';
import { readStored, writeStored } from '../../sandbox/stored';
import type { Operation, Problem } from '../../sandbox/provider';
import { untilCancelled } from '../../sandbox/waiting';
import { storageError } from './file-io';
import { readBuild } from './image-build';
import { digest } from './saved-memory';

export const ImageId = z.string().regex(/^[0-9a-f]{16,64}$/);

const ImageFile = z.object({ name: z.string().regex(/^\w[\w.-]*$/), size: z.int(), sha256: z.string() });
type ImageFile = z.infer<typeof ImageFile>;

const Manifest = z.object({
  id: ImageId,
  cmdline: z.string(),
  files: z.object({
    bios: ImageFile,
    kernel: ImageFile,
    initrd: ImageFile,
    root: ImageFile,
    notices: ImageFile,
  }),
});
export const MANIFEST = { version: 1, schema: Manifest };
const MANIFEST_NAME = 'manifest.json';

export type Image = z.infer<typeof Manifest> & { folder: string };

const REMEDY = 'Build it with "npm run build", or use the local provider.';
const POLL_MS = 250;

/** Its files are not looked at. */
export async function readImage(folder: string): Promise<Image> {
  const manifest = await readStored(path.join(folder, MANIFEST_NAME), MANIFEST).catch((cause: Error) => {
    throw new SandpiperError('damaged', `The Linux image cannot be used. ${cause.message} ${REMEDY}`, {
      cause,
    });
  });
  if (!manifest) throw new SandpiperError('not-found', `There is no Linux image in ${folder}. ${REMEDY}`);
  return { ...manifest, folder };
}

export type ImageStatus =
  | { state: 'ready'; image: Image }
  | { state: 'building'; progress: string }
  | { state: 'unusable'; problem: Problem; error: unknown };

/** Whether a new sandbox could boot from this folder now, or soon. */
export async function imageStatus(folder: string): Promise<ImageStatus> {
  // Read first, since a build that ends in between has left its image.
  const build = await readBuild(folder);
  if (build?.state === 'running' && build.replacesOutdated)
    return { state: 'building', progress: build.progress };
  try {
    return { state: 'ready', image: await readImage(folder) };
  } catch (error) {
    if (build?.state === 'running') return { state: 'building', progress: build.progress };
    if (!build) {
      return {
        state: 'unusable',
        problem: { summary: 'The Linux image cannot be used.', remedy: messageOf(error) },
        error,
      };
    }
    const summary = 'The Linux image could not be built.';
    const remedy = `${build.reason}\n${REMEDY}`;
    return {
      state: 'unusable',
      problem: { summary, remedy },
      error: new SandpiperError('failed', `${summary} ${remedy}`),
    };
  }
}

/** Like `readImage`, but waits for a build that is under way. */
export async function awaitImage(folder: string, { signal, progress }: Operation): Promise<Image> {
  for (let shown = ''; ; await untilCancelled(sleep(POLL_MS), signal)) {
    const status = await imageStatus(folder);
    if (status.state === 'ready') return status.image;
    if (status.state === 'unusable') throw status.error;
    if (status.progress !== shown) progress(`Waiting for the Linux image ${(shown = status.progress)}`);
  }
}

export class Images {
  readonly #oneAtATime = pLimit(1);
  /** How each file looked when its content was last found right. */
  readonly #verified = new Map<string, string>();

  constructor(private readonly folder: string) {}

  /** Our verified copy. One that is missing or damaged is made from `source`, if that is the same image. */
  obtain(id: string, source: string): Promise<Image> {
    return this.#oneAtATime(async () => {
      const folder = path.join(this.folder, id);
      const kept = await readImage(folder).catch(() => undefined);
      if (kept?.id === id && !(await this.#firstDamaged(kept))) return kept;
      const original = await readImage(source).catch(() => undefined);
      if (original?.id !== id) {
        throw new SandpiperError(
          'damaged',
          `The Linux image that this sandbox was made from, ${folder}, is missing or damaged, and the one in ` +
            `${source} is not the same. Put it back from a backup, or destroy the sandbox. Its disk was left as it is.`,
        );
      }
      return this.#copy(original, folder);
    });
  }

  /** `needed` is asked when no copy is being made, so an image that is recorded before it is obtained is safe. */
  prune(needed: () => Promise<(string | undefined)[]>): Promise<void> {
    return this.#oneAtATime(async () => {
      const keep = await needed();
      await mkdir(this.folder, { recursive: true });
      for (const name of await readdir(this.folder)) {
        if (!keep.includes(name)) await rm(path.join(this.folder, name), { recursive: true, force: true });
      }
    });
  }

  async #copy({ folder: source, ...manifest }: Image, folder: string): Promise<Image> {
    const partial = `${folder}.partial`;
    try {
      await mkdir(partial, { recursive: true });
      for (const { name } of Object.values(manifest.files)) {
        // Not a link, which would change with the original. A missing file is reported below.
        await copyFile(path.join(source, name), path.join(partial, name), constants.COPYFILE_FICLONE).catch(
          (error: unknown) => {
            if (!hasCode(error, 'ENOENT', 'EISDIR')) throw error;
          },
        );
      }
      const damaged = await this.#firstDamaged({ ...manifest, folder: partial });
      if (damaged) {
        throw new SandpiperError(
          'damaged',
          `The Linux image in ${source} is damaged: ${damaged.name} is missing or has changed. ${REMEDY}`,
        );
      }
      await writeStored(path.join(partial, MANIFEST_NAME), MANIFEST, manifest);
      await rm(folder, { recursive: true, force: true });
      await renameWhenReleased(partial, folder);
      return { ...manifest, folder };
    } catch (error) {
      await rm(partial, { recursive: true, force: true });
      throw storageError(error, folder);
    }
  }

  async #firstDamaged({ id, files, folder }: Image): Promise<ImageFile | undefined> {
    for (const file of Object.values(files)) {
      const name = path.join(folder, file.name);
      const found = await stat(name, { bigint: true }).catch(() => undefined);
      if (!found?.isFile() || found.size !== BigInt(file.size)) return file;
      const key = `${id}/${file.name}`;
      const stamp = `${found.ino} ${found.mtimeNs} ${found.ctimeNs} ${file.sha256}`;
      if (this.#verified.get(key) === stamp) continue;
      if ((await digest(name)).sha256 !== file.sha256) return file;
      this.#verified.set(key, stamp);
    }
    return undefined;
  }
}
