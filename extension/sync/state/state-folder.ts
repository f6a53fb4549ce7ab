import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';

/**
 * Returns a check that throws once the folder has been deleted, even if a later write has made it again. A sandbox's
 * own files may lie beside it, and their going must not pass for its deletions.
 */
export async function guardStateFolder(folder: string): Promise<() => void> {
  const marker = path.join(folder, 'marker');
  await writeFile(marker, '', { flag: 'a' });
  return () => {
    if (existsSync(marker)) return;
    throw new SandpiperError(
      'damaged',
      `Sandpiper's state in ${folder} was deleted, so nothing comes back. Export what you need, and destroy the sandbox.`,
    );
  };
}
