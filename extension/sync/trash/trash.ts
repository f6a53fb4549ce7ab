// The trash of one local folder: a folder per batch, with a record and the bytes of what the batch replaced.
import { randomBytes } from 'node:crypto';
import { mkdir, open, readdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { hasCode } from '../../sandbox/errors';
import type { Content } from '../../sandbox/files';
import { isWorkspacePath, nameOf } from '../../sandbox/paths';
import { readStored, writeStored } from '../../sandbox/stored';

const KEEP_MS = 30 * 24 * 60 * 60 * 1000;
/** So that a sandbox which rewrites a small file all day does not fill the disk with records. */
const MAX_BATCHES = 5000;

const Item = z.object({
  path: z.string().refine(isWorkspacePath),
  /** Who wrote this version. */
  author: z.enum(['user', 'sandbox']),
  size: z.int().nonnegative(),
  /** The name of its bytes in the batch's folder. A link has a `target` instead. */
  file: z
    .string()
    .regex(/^\d+-[\w.-]*$/)
    .optional(),
  executable: z.boolean().optional(),
  target: z.string().optional(),
  undone: z.boolean().optional(),
});
export type TrashItem = z.infer<typeof Item>;

const BatchRecord = z.object({
  folder: z.string(),
  /** Batches of one pass are undone together. */
  pass: z.string(),
  time: z.number(),
  /** `rejected` holds the sandbox's versions, and the others hold local ones. */
  cause: z.enum(['sync', 'undo', 'rejected']),
  items: z.array(Item),
});
type BatchRecord = z.infer<typeof BatchRecord>;
export type TrashBatch = BatchRecord & { directory: string };

const FORMAT = { version: 1, schema: BatchRecord };
const RECORD = 'record.json';

/** Its callers take turns: see SharedFolder. */
export class Trash {
  private bytes = 0;

  private constructor(
    readonly directory: string,
    private readonly folder: string,
    /** Oldest first. */
    public batches: TrashBatch[],
  ) {
    for (const batch of batches) this.bytes += sizeOf(batch.items);
  }

  static async open(directory: string, folder: string, onDamage: (error: unknown) => void): Promise<Trash> {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    const batches: TrashBatch[] = [];
    for (const name of await readdir(directory)) {
      if (!/^\d{4}-.*Z-[\da-f]{8}$/.test(name)) continue;
      const batch = path.join(directory, name);
      try {
        const record = await readStored(path.join(batch, RECORD), FORMAT);
        if (record) batches.push({ ...record, directory: batch });
        // Nothing is replaced before its record is written, so these are spare copies.
        else await rm(batch, { recursive: true, force: true });
      } catch (error) {
        if (!hasCode(error, 'damaged')) throw error;
        onDamage(error);
      }
    }
    return new Trash(
      directory,
      folder,
      batches.sort((a, b) => a.time - b.time),
    );
  }

  /** Drops what has expired, and then what may go, until `wanted` bytes fit. */
  async makeRoom(wanted: number, maxBytes: number, spared: ReadonlySet<TrashItem>): Promise<void> {
    const expiry = Date.now() - KEEP_MS;
    const droppable = this.batches.filter(
      ({ items }) => spared.size === 0 || !items.some((item) => spared.has(item)),
    );
    for (const batch of droppable.filter(({ time }) => time < expiry)) await this.drop(batch, batch.items);
    if (this.batches.length >= MAX_BATCHES) {
      const spare = droppable.find((batch) => batch.items.every((item) => isRoutine(batch, item)));
      if (spare) await this.drop(spare, spare.items);
    }
    const excess = this.bytes + wanted - maxBytes;
    if (excess > 0) await this.evict(excess, this.pinned(spared));
  }

  /** How many bytes could be made to fit. */
  capacity(maxBytes: number, spared: ReadonlySet<TrashItem>): number {
    return maxBytes - sizeOf([...this.pinned(spared)]);
  }

  fits(bytes: number, maxBytes: number): boolean {
    return this.bytes + bytes <= maxBytes;
  }

  async begin(pass: string, cause: TrashBatch['cause']): Promise<TrashBatch> {
    const time = Math.max(Date.now(), (this.batches.at(-1)?.time ?? 0) + 1);
    const name = `${new Date(time).toISOString().replaceAll(':', '-')}-${randomBytes(4).toString('hex')}`;
    const directory = path.join(this.directory, name);
    await mkdir(directory, { recursive: true, mode: 0o700 });
    return { folder: this.folder, pass, time, cause, items: [], directory };
  }

  async add(batch: TrashBatch, item: TrashItem, content?: Content): Promise<void> {
    if (content) {
      item.file = `${batch.items.length}-${nameOf(item.path)
        .replace(/[^\w.-]|\.$/g, '_')
        .slice(-80)}`;
      const file = path.join(batch.directory, item.file);
      const handle = await open(file, 'w', 0o600);
      try {
        await writeFile(handle, content);
        if (!isRoutine(batch, item)) await handle.sync();
      } catch (error) {
        await handle.close();
        await rm(file);
        throw error;
      }
      await handle.close();
    }
    batch.items.push(item);
  }

  /** Only after this may the originals be replaced. */
  async commit(batch: TrashBatch): Promise<void> {
    await this.save(batch);
    if (batch.items.length > 0) this.batches.push(batch);
    this.bytes += sizeOf(batch.items);
  }

  async drop(batch: TrashBatch, items: readonly TrashItem[]): Promise<void> {
    if (items.length === 0) return;
    const dropped = new Set(items);
    batch.items = batch.items.filter((item) => !dropped.has(item));
    this.bytes -= sizeOf(items);
    if (batch.items.length === 0) this.batches = this.batches.filter((other) => other !== batch);
    await this.save(batch);
    for (const { file } of items) if (file) await rm(path.join(batch.directory, file), { force: true });
  }

  async save({ directory, ...record }: TrashBatch): Promise<void> {
    if (record.items.length === 0) await rm(directory, { recursive: true, force: true });
    else await writeStored(path.join(directory, RECORD), FORMAT, record);
  }

  /** Above all, the last version of each file that the user wrote. */
  private pinned(spared: ReadonlySet<TrashItem>): Set<TrashItem> {
    const expiry = Date.now() - KEEP_MS;
    const last = new Map<string, TrashItem>();
    for (const { items, time } of this.batches) {
      for (const item of items) if (item.author === 'user' && time >= expiry) last.set(item.path, item);
    }
    return new Set([...last.values(), ...spared]);
  }

  /** Oldest first: what the sandbox wrote and then replaced, and only then anything else but the user's last. */
  private async evict(bytes: number, pinned: ReadonlySet<TrashItem>): Promise<void> {
    let left = bytes;
    for (const routineOnly of [true, false]) {
      for (const batch of [...this.batches]) {
        const targets = [];
        for (const item of batch.items) {
          if (left <= 0 || pinned.has(item) || (routineOnly && !isRoutine(batch, item))) continue;
          targets.push(item);
          left -= item.size;
        }
        await this.drop(batch, targets);
      }
    }
  }
}

function isRoutine(batch: TrashBatch, item: TrashItem): boolean {
  return batch.cause === 'sync' && item.author === 'sandbox';
}

export function sizeOf(items: readonly { size: number }[]): number {
  return items.reduce((sum, { size }) => sum + size, 0);
}
