import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 60_000;

/** On Windows, a new folder cannot be renamed while a virus scanner reads one of its files. */
export async function renameFolder(from, to, platform = process.platform) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    try {
      return await rename(from, to);
    } catch (error) {
      const isHeld = platform === 'win32' && ['EPERM', 'EACCES', 'EBUSY'].includes(error.code);
      if (!isHeld || existsSync(to) || Date.now() > deadline) throw error;
    }
  }
}
