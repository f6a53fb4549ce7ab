// Where things lie on a new ext4 disk. With the feature flex_bg, a group's bitmaps and inodes may be anywhere, so all
// of them come first, and the data is one unbroken run:
//
//   group 0:  superblock, descriptors, block bitmaps, inode bitmaps, journal, and then free blocks
//   the rest: a copy of the superblock and the descriptors, inode tables, data

export const BLOCK_BYTES = 4096;
export const GROUP_BLOCKS = BLOCK_BYTES * 8;
export const INODE_BYTES = 256;
/** Many small files are the usual load, hence an inode for every 8 KB. */
export const GROUP_INODES = GROUP_BLOCKS / 2;
export const TABLE_BLOCKS = (GROUP_INODES * INODE_BYTES) / BLOCK_BYTES;
export const DESCRIPTOR_BYTES = 32;
const MAX_JOURNAL_BLOCKS = 16_384;

export const ROOT_INODE = 2;
export const JOURNAL_INODE = 8;
export const FIRST_FREE_INODE = 11;

/** Blocks that follow each other. */
export interface Run {
  start: number;
  blocks: number;
}

/** Each place is the number of a block. */
export interface Layout {
  groups: number;
  blocks: number;
  inodes: number;
  blockBitmaps: number;
  inodeBitmaps: number;
  journal: Run;
  /** At the start of group 1, where e2fsck looks for it. */
  backup: number;
  inodeTables: number;
  data: number;
}

export function blocksFor(bytes: number): number {
  return Math.ceil(bytes / BLOCK_BYTES);
}

/** The size is a whole number of GB. */
export function layoutOf(diskBytes: number): Layout {
  const blocks = diskBytes / BLOCK_BYTES;
  const groups = blocks / GROUP_BLOCKS;
  const headBlocks = 1 + blocksFor(groups * DESCRIPTOR_BYTES);
  const inodeTables = GROUP_BLOCKS + headBlocks;
  return {
    groups,
    blocks,
    inodes: groups * GROUP_INODES,
    blockBitmaps: headBlocks,
    inodeBitmaps: headBlocks + groups,
    journal: { start: headBlocks + 2 * groups, blocks: Math.min(blocks / 32, MAX_JOURNAL_BLOCKS) },
    backup: GROUP_BLOCKS,
    inodeTables,
    data: inodeTables + groups * TABLE_BLOCKS,
  };
}
