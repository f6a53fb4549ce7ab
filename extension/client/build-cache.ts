// The cache that a checkout's build keeps its slow steps in. scripts/cache.mjs fills it, and marks each use.
import { existsSync } from 'node:fs';
import { lstat, readdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import envPaths from 'env-paths';
import { diskUse } from '../sandbox/disk-use';

const DAY_MS = 24 * 60 * 60 * 1000;
/** For a step's latest result, and for one that a newer has followed. Another checkout may still use that. */
const KEEP_MS = { latest: 30 * DAY_MS, older: DAY_MS };
const ENTRY = /^([a-z][\w-]*)-[0-9a-f]{16}$/;

/** Returns how many bytes were freed, and how many stay. Whatever else is in the folder is left alone. */
export async function pruneBuildCache(): Promise<{ freed: number; kept: number }> {
  const { SANDPIPER_CACHE } = process.env;
  const cache = SANDPIPER_CACHE ? path.resolve(SANDPIPER_CACHE) : envPaths('sandpiper', { suffix: '' }).cache;
  const entries = [];
  for (const name of await readdir(cache).catch(() => [])) {
    const [, step] = ENTRY.exec(name) ?? [];
    const folder = path.join(cache, name);
    const stats = await lstat(folder).catch(() => undefined);
    if (step && stats?.isDirectory()) entries.push({ step, folder, usedAt: stats.mtimeMs });
  }

  const result = { freed: 0, kept: 0 };
  for (const { step, folder, usedAt } of entries) {
    const isLatest = !entries.some((other) => other.step === step && other.usedAt > usedAt);
    const isStale = Date.now() - usedAt > KEEP_MS[isLatest ? 'latest' : 'older'];
    const bytes = await diskUse(folder);
    result[isStale && !existsSync(`${folder}.lock`) && (await evict(folder)) ? 'freed' : 'kept'] += bytes;
  }
  return result;
}

/** An entry is whole or absent. Under its new name, the next build removes whatever a kill leaves of it. */
async function evict(folder: string): Promise<boolean> {
  const aside = `${folder}.partial-${process.pid}-pruned`;
  try {
    await rename(folder, aside);
    await rm(aside, { recursive: true, force: true, maxRetries: 3 });
    return true;
  } catch {
    return false; // Windows refuses while a program runs from it.
  }
}
