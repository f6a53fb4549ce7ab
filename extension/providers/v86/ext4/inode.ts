// An inode, and the extents that say where its content is.
import { BLOCK_BYTES, blocksFor, INODE_BYTES, type Run } from './layout';

export const FOLDER = 0o040000;
export const FILE = 0o100000;
export const LINK = 0o120000;
export const TYPE_MASK = 0o170000;

/** The room in an inode for its extents, or for a link's target that is shorter than this. */
export const MAP_BYTES = 60;
/** Beyond the first 128 bytes, for times in nanoseconds and the time of birth. */
export const EXTRA_BYTES = 32;

const HAS_INDEX = 0x1000;
const HAS_EXTENTS = 0x8_0000;
const SECTOR_BYTES = 512;
const MAX_EXTENT_BLOCKS = 32_768;
/** Of a header, an extent or a pointer to a block of extents. */
const RECORD_BYTES = 12;
const capacityOf = (bytes: number) => Math.floor(bytes / RECORD_BYTES) - 1;

export interface Inode {
  mode: number;
  size: number;
  links: number;
  /** In whole seconds. */
  mtime: number;
  ctime: number;
  /** A short link's target, or the block at which the content starts. Its `extentBlocks` follow the content. */
  place: Buffer | number;
  /** A folder that starts with an index of its names. */
  indexed?: boolean;
}

export function encodeInode({ mode, size, links, mtime, ctime, place, indexed }: Inode): Buffer {
  const bytes = Buffer.alloc(INODE_BYTES);
  bytes.writeUInt16LE(mode, 0x00);
  bytes.writeUInt32LE(size % 2 ** 32, 0x04);
  bytes.writeUInt32LE(Math.floor(size / 2 ** 32), 0x6c);
  for (const accessOrChange of [0x08, 0x10]) bytes.writeUInt32LE(mtime, accessOrChange);
  for (const statusOrBirth of [0x0c, 0x90]) bytes.writeUInt32LE(ctime, statusOrBirth);
  bytes.writeUInt16LE(links, 0x1a);
  bytes.writeUInt16LE(EXTRA_BYTES, 0x80);
  if (typeof place === 'number') {
    const run = { start: place, blocks: blocksFor(size) };
    bytes.writeUInt32LE((run.blocks + extentBlocks(run).length) * (BLOCK_BYTES / SECTOR_BYTES), 0x1c);
    bytes.writeUInt32LE(HAS_EXTENTS | (indexed ? HAS_INDEX : 0), 0x20);
    extentRoot(run).copy(bytes, 0x28);
  } else {
    place.copy(bytes, 0x28);
  }
  return bytes;
}

/** The extents of content over 512 MB, which the inode itself has no room for. */
export function extentBlocks(run: Run): Buffer[] {
  const extents = extentsOf(run);
  const blocks = [];
  while (extents.length > (blocks.length > 0 ? 0 : capacityOf(MAP_BYTES)))
    blocks.push(extentNode(BLOCK_BYTES, 0, extents.splice(0, capacityOf(BLOCK_BYTES))));
  return blocks;
}

export function extentRoot(run: Run): Buffer {
  const pointers = extentBlocks(run).map((_, index) => {
    const pointer = Buffer.alloc(RECORD_BYTES);
    pointer.writeUInt32LE(index * capacityOf(BLOCK_BYTES) * MAX_EXTENT_BLOCKS, 0);
    pointer.writeUInt32LE(run.start + run.blocks + index, 4);
    return pointer;
  });
  return pointers.length > 0 ? extentNode(MAP_BYTES, 1, pointers) : extentNode(MAP_BYTES, 0, extentsOf(run));
}

function extentsOf({ start, blocks }: Run): Buffer[] {
  const extents = [];
  for (let done = 0; done < blocks; done += MAX_EXTENT_BLOCKS) {
    const extent = Buffer.alloc(RECORD_BYTES);
    extent.writeUInt32LE(done, 0);
    extent.writeUInt16LE(Math.min(blocks - done, MAX_EXTENT_BLOCKS), 4);
    extent.writeUInt32LE(start + done, 8);
    extents.push(extent);
  }
  return extents;
}

function extentNode(size: number, depth: number, records: Buffer[]): Buffer {
  const node = Buffer.alloc(size);
  node.writeUInt16LE(0xf30a, 0);
  node.writeUInt16LE(records.length, 2);
  node.writeUInt16LE(capacityOf(size), 4);
  node.writeUInt16LE(depth, 6);
  records.forEach((record, index) => record.copy(node, (index + 1) * RECORD_BYTES));
  return node;
}
