import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { ProviderContext } from '../../../sandbox/provider';

/**
 * The command for the bubblewrap that came with Sandpiper, if one did. It runs on its own loader and libraries, and
 * from a copy: unpacking may have dropped its executable bit, and an upgrade deletes the installation.
 */
export async function shippedBubblewrap(context: ProviderContext): Promise<string[] | undefined> {
  const source = path.join(context.installation(), 'bubblewrap', process.arch);
  if (!existsSync(source)) return undefined;
  // The notices give each package's version.
  const notices = await readFile(path.join(source, 'NOTICES.txt'));
  const version = createHash('sha256').update(notices).digest('hex').slice(0, 16);
  const copy = path.join(context.folder, `bubblewrap-${version}`);
  if (!existsSync(copy)) await copyPrograms(source, copy);
  return [path.join(copy, 'ld.so'), '--library-path', copy, path.join(copy, 'bwrap')];
}

async function copyPrograms(source: string, target: string): Promise<void> {
  await mkdir(path.dirname(target), { recursive: true });
  const draft = await mkdtemp(`${target}-`);
  try {
    for (const name of await readdir(source)) {
      const bytes = await readFile(path.join(source, name));
      await writeFile(path.join(draft, name), bytes, { mode: 0o700, flush: true });
    }
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (!existsSync(target)) throw error;
  }
}
