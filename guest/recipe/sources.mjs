import { createHash } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';

/** The absolute path of something in guest/. */
export const guestPath = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const sha256 = (content) => createHash('sha256').update(content).digest('hex');

/** Maps each of these files in guest/, and each file under these folders, to the hash of its content. */
export async function hashSources(...paths) {
  const hashes = {};
  for (const path of paths) {
    if ((await stat(guestPath(path))).isDirectory()) {
      const names = (await readdir(guestPath(path))).sort();
      Object.assign(hashes, await hashSources(...names.map((name) => `${path}/${name}`)));
    } else {
      hashes[path] = sha256(await readFile(guestPath(path)));
    }
  }
  return hashes;
}
