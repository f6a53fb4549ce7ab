// On Windows, a virus scanner or the indexer opens what has just been written, and until it lets go neither that
// file nor a folder above it can be renamed.
import { rename, stat } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { hasCode } from './errors';

/** As long as VS Code waits. */
const PATIENCE_MS = 60_000;
const LONGEST_PAUSE_MS = 100;

interface Patience {
  platform?: NodeJS.Platform;
  patienceMs?: number;
  /** Tells a refusal that will not pass, since the error codes are the same. */
  isFinal?: () => Promise<boolean>;
}

/** Tries again for as long as Windows refuses. */
export async function whenReleased<T>(
  action: () => T | Promise<T>,
  { platform = process.platform, patienceMs = PATIENCE_MS, isFinal }: Patience = {},
): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (let pauseMs = 0; ; pauseMs = Math.min(pauseMs + 10, LONGEST_PAUSE_MS)) {
    try {
      return await action();
    } catch (error) {
      const isHeld = platform === 'win32' && hasCode(error, 'EPERM', 'EACCES', 'EBUSY');
      if (!isHeld || performance.now() >= deadline || (await isFinal?.())) throw error;
    }
    await delay(pauseMs);
  }
}

/** For Sandpiper's own files. Windows never renames over a folder, so that fails at once. */
export function renameWhenReleased(from: string, to: string, platform = process.platform): Promise<void> {
  const isFinal = async () => (await stat(to).catch(() => undefined))?.isDirectory() === true;
  return whenReleased(() => rename(from, to), { platform, isFinal });
}
