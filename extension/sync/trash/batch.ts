// One batch of the trash on disk: a folder named by its time, with a record and the bytes of what it replaced.
import { randomBytes } from 'node:crypto';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { hasCode } from '../../sandbox/errors';
import type { DamagedBatch } from '../../sandbox/history';
import { isWorkspacePath } from '../../sandbox/paths';
import { readStored, writeStored } from '../../sandbox/stored';

const ITEM_FILE = /^\d+-[\w.-]*$/;

const Item = z.object({
  path: z.string().refine(isWorkspacePath),
  /** Who wrote this version. */
  author: z.enum(['user', 'sandbox']),
  size: z.int().nonnegative(),
  /** The name of its bytes in the batch's folder. A link has a `target` instead, and an absent file neither. */
  file: z.string().regex(ITEM_FILE).optional(),
  executable: z.boolean().optional(),
  private: z.boolean().optional(),
  target: z.string().optional(),
  undone: z.boolean().optional(),
  /** The batch that holds what its restore replaced. */
  undoneBy: z.string().optional(),
  /** What took its place, as `versionText` spells it. Unknown after a kill, and in older records. */
  replacedBy: z.string().optional(),
  /** It was deleted, and the same bytes came back under another name. */
  moved: z.boolean().optional(),
});
export type TrashItem = z.infer<typeof Item>;

const BatchRecord = z.object({
  folder: z.string(),
  /** Batches of one pass are undone together. */
  pass: z.string(),
  time: z.number(),
  /** `rejected` holds the sandbox's versions, and the others hold local ones. `undo` is any restore. */
  cause: z.enum(['sync', 'undo', 'rejected']),
  /** Whose history it belongs to. Older records do not say. */
  sandbox: z.object({ name: z.string(), identity: z.string() }).optional(),
  items: z.array(Item),
  /** Those of the folders above the items that were private. */
  privateFolders: z.array(z.string()).optional(),
});
export type TrashBatch = z.infer<typeof BatchRecord> & { directory: string };
export type BatchOrigin = Pick<TrashBatch, 'pass' | 'cause' | 'sandbox'>;

const FORMAT = { version: 1, schema: BatchRecord };
const RECORD = 'record.json';
/** Tells a batch that never got its record from one that has lost it. */
const UNFINISHED = 'unfinished';
const DIRECTORY = /^(\d{4}-.*T)(\d\d)-(\d\d)-(.*Z)-[\da-f]{8}$/;

/** The random end of its folder's name. */
export function idOf({ directory }: { directory: string }): string {
  return directory.slice(-8);
}

/** Oldest first. */
export async function batchDirectoriesIn(trash: string): Promise<string[]> {
  const names = (await readdir(trash)).filter((name) => DIRECTORY.test(name));
  return names.sort().map((name) => path.join(trash, name));
}

export async function makeBatchDirectory(trash: string, time: number): Promise<string> {
  const name = `${new Date(time).toISOString().replaceAll(':', '-')}-${randomBytes(4).toString('hex')}`;
  const directory = path.join(trash, name);
  await mkdir(directory, { recursive: true, mode: 0o700 });
  await writeFile(path.join(directory, UNFINISHED), '');
  return directory;
}

export function markFinished({ directory }: TrashBatch): Promise<void> {
  return rm(path.join(directory, UNFINISHED), { force: true });
}

export async function writeBatch({ directory, ...record }: TrashBatch): Promise<void> {
  if (record.items.length === 0) await rm(directory, { recursive: true, force: true });
  else await writeStored(path.join(directory, RECORD), FORMAT, record);
}

/** Undefined if nothing in it is worth keeping. */
export async function readBatch(directory: string): Promise<TrashBatch | DamagedBatch | undefined> {
  let problem = 'is missing';
  try {
    const record = await readStored(path.join(directory, RECORD), FORMAT);
    if (record) return { ...record, directory };
  } catch (error) {
    if (!hasCode(error, 'damaged')) throw error;
    problem = (error as Error).cause ? 'is damaged' : 'was written by a newer Sandpiper';
  }
  const names = await readdir(directory).catch((): string[] => []);
  const files = names.filter((name) => ITEM_FILE.test(name));
  if (problem === 'is missing' && (files.length === 0 || names.includes(UNFINISHED))) return undefined;
  return {
    directory,
    time: Date.parse(path.basename(directory).replace(DIRECTORY, '$1$2:$3:$4')),
    files,
    message:
      `A record of the sync history ${problem}. The files that it lists are still in ${directory}: ` +
      'copy out what you need, and then move that folder away.',
  };
}
