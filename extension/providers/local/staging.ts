// Where the agent makes a file before it renames it into the workspace, so that no watcher sees a temporary name.
//
// A rename cannot cross mounts, and under bubblewrap the workspace is a mount of its own. So the folder starts
// inside it, the agent opens it, and then it is moved out, before anything else runs. The descriptor still counts
// as that mount's, and Linux refuses `..` from there.
import { existsSync, openSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import path from 'node:path';
import { TEMPORARY_PREFIX } from '../../sandbox/paths';
import { discardTree, type Folders, removeTree } from './folders';

const INSIDE = `${TEMPORARY_PREFIX}staging`;
const OUTSIDE = '../staging';

/** Call it while the sandbox does not run. Call the result once its agent has answered. */
export async function prepareStaging(
  { workspace, staging: outside }: Folders,
  isOwnMount: boolean,
): Promise<() => Promise<void>> {
  const inside = path.join(workspace, INSIDE);
  try {
    await Promise.all([isOwnMount && removeTree(inside), discardTree(outside)]);
    await mkdir(isOwnMount ? inside : outside, { mode: 0o700 });
  } catch {
    // On a full disk, say, the sandbox must still start. Its temporary files then go beside their targets.
    return async () => {};
  }
  return async () => (isOwnMount ? rename(inside, outside).catch(() => removeTree(inside)) : undefined);
}

/** For the agent, whose working folder is the workspace. */
export function openStaging(): string | undefined {
  try {
    return existsSync(INSIDE) ? `/proc/self/fd/${openSync(INSIDE, 'r')}` : path.resolve(OUTSIDE);
  } catch {
    return undefined;
  }
}
