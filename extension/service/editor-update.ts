// On Windows the service is Code.exe. VS Code's updater renames that file to old_Code.exe, waits 30 s for every
// process of that name to end, and kills those that have not.
import { stat } from 'node:fs/promises';
import path from 'node:path';

const POLL_MS = 1000;

async function identityOf(file: string): Promise<bigint | undefined> {
  return (await stat(file, { bigint: true }).catch(() => undefined))?.ino;
}

/** Calls back once, when the updater has begun to wait for this process. */
export async function watchForEditorUpdate(
  onUpdate: () => void,
  { platform, execPath }: Pick<NodeJS.Process, 'platform' | 'execPath'> = process,
): Promise<{ dispose(): void } | undefined> {
  const ours = platform === 'win32' ? await identityOf(execPath) : undefined;
  if (ours === undefined) return undefined;
  // An earlier update may have left another file of this name.
  const retired = path.join(path.dirname(execPath), `old_${path.basename(execPath)}`);
  const check = async () => {
    if ((await identityOf(retired)) !== ours) return;
    clearInterval(timer);
    onUpdate();
  };
  const timer = setInterval(() => void check(), POLL_MS).unref();
  return { dispose: () => clearInterval(timer) };
}
