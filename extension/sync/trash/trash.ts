// The trash of one local folder: a folder per batch, with a record and the bytes of what the batch replaced.
import { mkdir, open, rm, type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { flushInBulk } from '../../sandbox/bulk-flush';
import type { Content } from '../../sandbox/files';
import type { DamagedBatch } from '../../sandbox/history';
import { isHole } from '../../sandbox/holes';
import { nameOf } from '../../sandbox/paths';
import type { DiskSpace } from '../policy/disk-room';
import {
  batchDirectoriesIn,
  makeBatchDirectory,
  markFinished,
  readBatch,
  writeBatch,
  type BatchOrigin,
  type TrashBatch,
  type TrashItem,
} from './batch';

const KEEP_MS = 30 * 24 * 60 * 60 * 1000;
/** So that a sandbox which rewrites a small file all day does not fill the disk with records. */
const MAX_BATCHES = 5000;
const DISK_RESERVE_BYTES = 128 * 2 ** 20;
/** So that ordinary edits go on where the disk was nearly full already. */
const LEAST_LIMIT_BYTES = 16 * 2 ** 20;

export interface TrashObserver {
  diskSpace: (directory: string) => DiskSpace;
  onDidAdd: (batch: TrashBatch) => void;
}

/** Its callers take turns: see SharedFolder. */
export class Trash {
  /** Oldest first. */
  batches: TrashBatch[] = [];
  damaged: DamagedBatch[] = [];
  private bytes = 0;

  private constructor(
    readonly directory: string,
    private readonly folder: string,
    private readonly observer: TrashObserver,
  ) {}

  static async open(directory: string, folder: string, observer: TrashObserver): Promise<Trash> {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    const trash = new Trash(directory, folder, observer);
    await trash.load(await batchDirectoriesIn(directory));
    return trash;
  }

  /** Takes in the records that were repaired, and forgets those that were moved away. */
  rereadDamaged(): Promise<void> {
    return this.load(this.damaged.splice(0).map(({ directory }) => directory));
  }

  private async load(directories: string[]): Promise<void> {
    for (const directory of directories) {
      const batch = await readBatch(directory);
      if (batch && 'message' in batch) this.damaged.push(batch);
      else if (batch) {
        this.batches.push(batch);
        this.bytes += sizeOf(batch.items);
      } else {
        // Nothing is replaced before its record is written, so these are spare copies.
        await rm(directory, { recursive: true, force: true });
      }
    }
    this.batches.sort((a, b) => a.time - b.time);
  }

  /** How large the trash may be: `maxBytes`, or less if its disk would then be left without room. */
  limit(maxBytes: number): number {
    const { freeBytes, totalBytes } = this.observer.diskSpace(this.directory);
    if (totalBytes === 0) return maxBytes;
    const spare = Math.max(freeBytes - Math.min(DISK_RESERVE_BYTES, totalBytes / 4), 0);
    const least = Math.min(LEAST_LIMIT_BYTES, (this.bytes + freeBytes) / 2);
    return Math.min(maxBytes, Math.max(this.bytes + spare, least));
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

  async begin({ pass, cause, sandbox }: BatchOrigin): Promise<TrashBatch> {
    const time = Math.max(Date.now(), (this.batches.at(-1)?.time ?? 0) + 1);
    const directory = await makeBatchDirectory(this.directory, time);
    return { folder: this.folder, pass, time, cause, sandbox, items: [], directory };
  }

  async add(batch: TrashBatch, item: TrashItem, content?: Content): Promise<void> {
    if (content) {
      item.file = storedNameOf(batch.items.length, nameOf(item.path));
      const file = path.join(batch.directory, item.file);
      const handle = await open(file, 'w', 0o600);
      try {
        await writeContent(handle, content);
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
    await flushItems(batch);
    await writeBatch(batch);
    if (batch.items.length > 0) this.batches.push(batch);
    this.bytes += sizeOf(batch.items);
    await markFinished(batch);
  }

  /** Once the originals have been replaced: stores what the items say of that, and drops those that were not. */
  async conclude(batch: TrashBatch, survivors: readonly TrashItem[]): Promise<void> {
    if (survivors.length > 0) await this.drop(batch, survivors);
    else if (batch.cause !== 'rejected') await writeBatch(batch);
    if (batch.items.length > 0) this.observer.onDidAdd(batch);
  }

  async drop(batch: TrashBatch, items: readonly TrashItem[]): Promise<void> {
    if (items.length === 0) return;
    const dropped = new Set(items);
    batch.items = batch.items.filter((item) => !dropped.has(item));
    this.bytes -= sizeOf(items);
    if (batch.items.length === 0) this.batches = this.batches.filter((other) => other !== batch);
    await writeBatch(batch);
    for (const { file } of items) if (file) await rm(path.join(batch.directory, file), { force: true });
  }

  /** Above all, the last version of each file that the user wrote. */
  private pinned(spared: ReadonlySet<TrashItem>): Set<TrashItem> {
    const expiry = Date.now() - KEEP_MS;
    const last = new Map<string, TrashItem>();
    for (const { items, time, cause } of this.batches) {
      for (const item of items) {
        // By cause, so that an edit which a restore replaced does not push out the one that sync did.
        if (item.author === 'user' && time >= expiry) last.set(`${cause}/${item.path}`, item);
      }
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

/** The sandbox replaced what a sandbox had written. */
export function isRoutine(batch: TrashBatch, item: TrashItem): boolean {
  return batch.cause === 'sync' && item.author === 'sandbox';
}

async function writeContent(handle: FileHandle, content: Content): Promise<void> {
  let [position, written] = [0, 0];
  for await (const chunk of content) {
    for (let done = isHole(chunk) ? chunk.length : 0; done < chunk.length;) {
      done += (await handle.write(chunk, done, chunk.length - done, position + done)).bytesWritten;
      written = position + done;
    }
    position += chunk.length;
  }
  if (written < position) await handle.truncate(position);
}

async function flushItems(batch: TrashBatch): Promise<void> {
  const names = batch.items.flatMap((item) => (item.file && !isRoutine(batch, item) ? item.file : []));
  if (await flushInBulk(batch.directory, names)) return;
  for (const name of names) {
    const handle = await open(path.join(batch.directory, name), 'r+');
    await handle.sync().finally(() => handle.close());
  }
}

export function storedNameOf(index: number, name: string): string {
  return `${index}-${name.replace(/[^\w.-]|\.$/g, '_').slice(-80)}`;
}

export function sizeOf(items: readonly { size: number }[]): number {
  return items.reduce((sum, { size }) => sum + size, 0);
}
