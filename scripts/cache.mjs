import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, mkdtemp, readdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { renameFolder } from './rename.mjs';

const HEARTBEAT_MS = 5_000;
/** A lock this old is abandoned even if its process id is in use, as it may be after a reboot. */
const ABANDONED_MS = 120_000;
const POLL_MS = 250;

/** Where slow build steps keep their results: `SANDPIPER_CACHE`, or the platform's cache folder. */
export function cacheFolder() {
  const { SANDPIPER_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (SANDPIPER_CACHE) return resolve(SANDPIPER_CACHE);
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches', 'sandpiper');
  if (process.platform === 'win32') {
    return join(LOCALAPPDATA || join(homedir(), 'AppData', 'Local'), 'sandpiper', 'Cache');
  }
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'sandpiper');
}

/**
 * Returns the folder that `build` filled for these inputs, and calls `build` only if there is none yet.
 * A result appears by one rename, so it is whole or absent; the lock only spares doing the work twice.
 *
 * @param {string} name Names the step, in the folder's name and in progress messages.
 * @param {unknown} inputs Everything that the result depends on, as JSON.
 * @param {(folder: string, scratch: string) => unknown} build Fills `folder`, which is moved afterwards.
 *   `scratch` is an empty folder that is deleted afterwards.
 * @returns {Promise<string>}
 */
export async function cached(name, inputs, build) {
  const entry = entryOf(name, inputs);
  if (existsSync(entry)) {
    // "sandpiper prune" goes by this time.
    await utimes(entry, new Date(), new Date()).catch(() => {});
    return entry;
  }

  await mkdir(dirname(entry), { recursive: true });
  const work = await mkdtemp(`${entry}.partial-${process.pid}-`);
  let unlock;
  try {
    unlock = await lock(entry, work, name);
    if (existsSync(entry)) return entry;
    await removeInterruptedBuilds(dirname(entry));
    const [folder, scratch] = [join(work, 'result'), join(work, 'scratch')];
    await Promise.all([mkdir(folder), mkdir(scratch)]);
    await build(folder, scratch);
    await renameFolder(folder, entry).catch((error) => {
      if (!existsSync(entry)) throw error;
    });
    return entry;
  } finally {
    await unlock?.();
    await rm(work, { recursive: true, force: true });
  }
}

/** Whether `cached` would return at once. */
export function isCached(name, inputs) {
  return existsSync(entryOf(name, inputs));
}

function entryOf(name, inputs) {
  const key = createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 16);
  return join(cacheFolder(), `${name}-${key}`);
}

async function lock(entry, work, name) {
  const path = `${entry}.lock`;
  // Linking a finished file means that nobody reads a lock whose owner is not yet written.
  const claim = join(work, 'claim');
  for (let attempt = 0; ; attempt++) {
    await writeFile(claim, String(process.pid));
    try {
      await link(claim, path);
      break;
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
    if (await isAbandoned(path)) {
      await rm(path, { force: true });
    } else {
      if (attempt === 0) console.error(`Waiting for another build of ${name}…`);
      await sleep(POLL_MS);
    }
  }
  const heartbeat = setInterval(() => utimes(claim, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS);
  return async () => {
    clearInterval(heartbeat);
    await rm(path, { force: true });
  };
}

async function isAbandoned(lockPath) {
  try {
    const [owner, { mtimeMs }] = await Promise.all([readFile(lockPath, 'utf8'), stat(lockPath)]);
    return !isRunning(Number(owner)) || Date.now() - mtimeMs > ABANDONED_MS;
  } catch (error) {
    if (error.code === 'ENOENT') return false;
    throw error;
  }
}

async function removeInterruptedBuilds(folder) {
  for (const name of await readdir(folder)) {
    const owner = /-[0-9a-f]{16}\.partial-(\d+)-\w+$/.exec(name)?.[1];
    if (owner && !isRunning(Number(owner))) await rm(join(folder, name), { recursive: true, force: true });
  }
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code === 'EPERM';
  }
}
