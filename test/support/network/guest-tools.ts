import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { openArchive, unpack } from '../../../guest/recipe/debian.mjs';

const PACKAGES = ['openjdk-17-jre-headless', 'postgresql-client-15', 'libpq5', 'libstdc++6'];

/** Debian's Java and psql for the guest image's system, as a tar archive to unpack at its root. */
export async function packGuestTools(folder: string) {
  const [archive, root] = [await openArchive(path.join(folder, 'apt')), path.join(folder, 'root')];
  for (const deb of await archive.download(PACKAGES)) await unpack(deb, root);
  return execFileSync('tar', ['-c', '--exclude=usr/share', '-C', root, 'etc', 'usr'], { maxBuffer: 2 ** 30 });
}
