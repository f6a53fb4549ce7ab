// What describes the file system as a whole: the superblock, the groups' descriptors and bitmaps, and an empty journal.
import { randomBytes } from 'node:crypto';
import type { Write } from '../machine/protocol';
import { EXTRA_BYTES, extentRoot, MAP_BYTES } from './inode';
import {
  BLOCK_BYTES,
  DESCRIPTOR_BYTES,
  FIRST_FREE_INODE,
  GROUP_BLOCKS,
  GROUP_INODES,
  INODE_BYTES,
  JOURNAL_INODE,
  TABLE_BLOCKS,
  type Layout,
} from './layout';

const SUPERBLOCK_OFFSET = 1024;
/** There are no checksums, which would cost the emulator too much. */
const FEATURES = {
  /** has_journal, ext_attr, dir_index, sparse_super2 */
  compatible: 0x4 | 0x8 | 0x20 | 0x200,
  /** filetype, extent, flex_bg */
  incompatible: 0x2 | 0x40 | 0x200,
  /** sparse_super, large_file, huge_file, dir_nlink, extra_isize */
  readOnly: 0x1 | 0x2 | 0x8 | 0x20 | 0x40,
};
const XATTRS_AND_ACLS = 0x4 | 0x8;
const HALF_MD4_HASH = 1;
const UNSIGNED_HASHES = 0x2;

export interface Use {
  /** The block after the last one with data. */
  dataEnd: number;
  lastInode: number;
  folderInodes: readonly number[];
  hashSeed: Buffer;
  /** In whole seconds. */
  time: number;
}

export function bookkeeping(layout: Layout, use: Use): Write[] {
  const { groups, journal, backup } = layout;
  const blockBitmaps = Buffer.alloc(groups * BLOCK_BYTES);
  const inodeBitmaps = Buffer.alloc(groups * BLOCK_BYTES);
  const descriptors = Buffer.alloc(groups * DESCRIPTOR_BYTES);
  const folders = new Map<number, number>();
  for (const inode of use.folderInodes) {
    const group = Math.floor((inode - 1) / GROUP_INODES);
    folders.set(group, (folders.get(group) ?? 0) + 1);
  }

  let freeBlocks = 0;
  for (let group = 0; group < groups; group++) {
    // What is in use of a group is always its start.
    const usedUntil = group === 0 ? journal.start + journal.blocks : use.dataEnd;
    const usedBlocks = shareOf(group, usedUntil, GROUP_BLOCKS);
    const usedInodes = shareOf(group, use.lastInode, GROUP_INODES);
    const bitmapIn = (all: Buffer) => all.subarray(group * BLOCK_BYTES, (group + 1) * BLOCK_BYTES);
    setFirstBits(bitmapIn(blockBitmaps), usedBlocks);
    // Bits that stand for no inode must be set.
    setFirstBits(bitmapIn(inodeBitmaps).fill(0xff, GROUP_INODES / 8), usedInodes);
    const descriptor = descriptors.subarray(group * DESCRIPTOR_BYTES);
    descriptor.writeUInt32LE(layout.blockBitmaps + group, 0x00);
    descriptor.writeUInt32LE(layout.inodeBitmaps + group, 0x04);
    descriptor.writeUInt32LE(layout.inodeTables + group * TABLE_BLOCKS, 0x08);
    descriptor.writeUInt16LE(GROUP_BLOCKS - usedBlocks, 0x0c);
    descriptor.writeUInt16LE(GROUP_INODES - usedInodes, 0x0e);
    descriptor.writeUInt16LE(folders.get(group) ?? 0, 0x10);
    freeBlocks += GROUP_BLOCKS - usedBlocks;
  }

  const uuid = randomBytes(16);
  const superblockIn = (group: number) => superblock(layout, { ...use, freeBlocks, uuid, group });
  const at = (block: number, bytes: Buffer) => ({ offset: block * BLOCK_BYTES, bytes });
  return [
    { offset: SUPERBLOCK_OFFSET, bytes: superblockIn(0) },
    at(1, descriptors),
    at(layout.blockBitmaps, blockBitmaps),
    at(layout.inodeBitmaps, inodeBitmaps),
    at(journal.start, emptyJournal(journal.blocks, uuid)),
    at(backup, superblockIn(1)),
    at(backup + 1, descriptors),
  ];
}

/** How many of the first `count` belong to this group. */
function shareOf(group: number, count: number, perGroup: number): number {
  return Math.min(Math.max(count - group * perGroup, 0), perGroup);
}

function setFirstBits(bitmap: Buffer, bits: number): void {
  bitmap.fill(0xff, 0, bits >> 3);
  if (bits % 8 > 0) bitmap[bits >> 3] = 2 ** (bits % 8) - 1;
}

function superblock(
  layout: Layout,
  facts: Use & { freeBlocks: number; uuid: Buffer; group: number },
): Buffer {
  const bytes = Buffer.alloc(1024);
  const u16 = (offset: number, value: number) => bytes.writeUInt16LE(value, offset);
  const u32 = (offset: number, value: number) => bytes.writeUInt32LE(value, offset);
  u32(0x00, layout.inodes);
  u32(0x04, layout.blocks);
  u32(0x0c, facts.freeBlocks);
  u32(0x10, layout.inodes - facts.lastInode);
  for (const blockOrCluster of [0x18, 0x1c]) u32(blockOrCluster, Math.log2(BLOCK_BYTES / 1024));
  for (const blocksOrClusters of [0x20, 0x24]) u32(blocksOrClusters, GROUP_BLOCKS);
  u32(0x28, GROUP_INODES);
  for (const writtenCheckedOrMade of [0x30, 0x40, 0x108]) u32(writtenCheckedOrMade, facts.time);
  u16(0x36, 0xffff); // No number of mounts calls for a check.
  u16(0x38, 0xef53); // The magic number.
  u16(0x3a, 1); // Unmounted in order.
  u16(0x3c, 2); // Read-only after an error.
  u32(0x4c, 1); // The revision.
  u32(0x54, FIRST_FREE_INODE);
  u16(0x58, INODE_BYTES);
  u16(0x5a, facts.group);
  u32(0x5c, FEATURES.compatible);
  u32(0x60, FEATURES.incompatible);
  u32(0x64, FEATURES.readOnly);
  facts.uuid.copy(bytes, 0x68);
  u32(0xe0, JOURNAL_INODE);
  facts.hashSeed.copy(bytes, 0xec);
  bytes[0xfc] = HALF_MD4_HASH; // For the folders that Linux makes.
  bytes[0xfd] = 1; // There is a copy of the journal's extents and size.
  extentRoot(layout.journal).copy(bytes, 0x10c);
  u32(0x10c + MAP_BYTES + 4, layout.journal.blocks * BLOCK_BYTES);
  u32(0x100, XATTRS_AND_ACLS);
  for (const leastOrWanted of [0x15c, 0x15e]) u16(leastOrWanted, EXTRA_BYTES);
  u32(0x160, UNSIGNED_HASHES);
  bytes[0x174] = 4; // Linux allocates in sets of 2 ** 4 groups.
  u32(0x24c, layout.backup / GROUP_BLOCKS);
  return bytes;
}

/** Its first block. Unlike the rest of the disk, it is big-endian. */
function emptyJournal(blocks: number, uuid: Buffer): Buffer {
  const bytes = Buffer.alloc(1024);
  const u32 = (offset: number, value: number) => bytes.writeUInt32BE(value, offset);
  u32(0x00, 0xc03b_3998); // The magic number.
  u32(0x04, 4); // A superblock of version 2.
  u32(0x0c, BLOCK_BYTES);
  u32(0x10, blocks);
  u32(0x14, 1); // The first block for transactions.
  u32(0x18, 1); // The number of the next transaction.
  uuid.copy(bytes, 0x30);
  u32(0x40, 1); // One file system uses it.
  return bytes;
}
