// The content of a folder. One of more than a block needs its index from the start: Linux would never add it later.
import { FILE, FOLDER, LINK, TYPE_MASK } from './inode';
import { BLOCK_BYTES } from './layout';
import { nameHash, TEA_HASH } from './name-hash';

export const MAX_NAME_BYTES = 255;

const TYPE_CODES: Record<number, number> = { [FILE]: 1, [FOLDER]: 2, [LINK]: 7 };
const HEADER_BYTES = 8;
const POINTER_BYTES = 8;
/** They end with the kind of hash, this size, how many levels of nodes there are, and a zero. */
const DETAILS_BYTES = 8;
/** Where the pointers start: in the index's root, after ".", ".." and its details, and in its other nodes. */
const ROOT_POINTERS = 32;
const NODE_POINTERS = 8;
const capacityFrom = (offset: number) => (BLOCK_BYTES - offset) / POINTER_BYTES;

export interface Child {
  name: Buffer;
  inode: number;
  mode: number;
}

/** To the folder's block with the names from this hash on. */
interface Pointer {
  hash: number;
  block: number;
}

/** More than one block means that they start with an index. */
export function folderBlocks(inode: number, parent: number, children: Child[], seed: Buffer): Buffer[] {
  const dots = [
    { name: Buffer.from('.'), inode, mode: FOLDER },
    { name: Buffer.from('..'), inode: parent, mode: FOLDER },
  ];
  const plain = [...dots, ...children];
  if (inBlocks(plain).length === 1) return [listing(plain)];

  const root = listing(dots);
  const blocks = [root];
  const sorted = children
    .map((child) => ({ ...child, hash: nameHash(child.name, seed) }))
    .sort((a, b) => a.hash - b.hash);
  let lastHash: number | undefined;
  let pointers = inBlocks(sorted).map((leaf): Pointer => {
    const hash = leaf[0]?.hash ?? 0;
    // An odd hash says that the block before may have the name too.
    const continues = hash === lastHash;
    lastHash = leaf.at(-1)?.hash;
    return { hash: continues ? hash + 1 : hash, block: blocks.push(listing(leaf)) - 1 };
  });

  const hasNodes = pointers.length > capacityFrom(ROOT_POINTERS);
  if (hasNodes) {
    const leaves = pointers;
    pointers = [];
    while (leaves.length > 0) {
      const hash = leaves[0]?.hash ?? 0;
      // To a reader that knows no index, a node is a block with one deleted name.
      const node = listing([{ name: Buffer.alloc(0), inode: 0, mode: 0 }]);
      writePointers(node, NODE_POINTERS, leaves.splice(0, capacityFrom(NODE_POINTERS)));
      pointers.push({ hash, block: blocks.push(node) - 1 });
    }
  }
  root.set([TEA_HASH, DETAILS_BYTES, Number(hasNodes)], ROOT_POINTERS - 4);
  writePointers(root, ROOT_POINTERS, pointers);
  return blocks;
}

function recordBytes({ name }: Child): number {
  return HEADER_BYTES + Math.ceil(name.length / 4) * 4;
}

function inBlocks<T extends Child>(children: T[]): T[][] {
  const blocks: T[][] = [];
  let room = 0;
  for (const child of children) {
    if (recordBytes(child) > room) {
      blocks.push([]);
      room = BLOCK_BYTES;
    }
    blocks.at(-1)?.push(child);
    room -= recordBytes(child);
  }
  return blocks;
}

/** The last record reaches to the end of the block. */
function listing(children: Child[]): Buffer {
  const block = Buffer.alloc(BLOCK_BYTES);
  let at = 0;
  for (const [index, child] of children.entries()) {
    block.writeUInt32LE(child.inode, at);
    block.writeUInt16LE(index === children.length - 1 ? BLOCK_BYTES - at : recordBytes(child), at + 4);
    block.set([child.name.length, TYPE_CODES[child.mode & TYPE_MASK] ?? 0], at + 6);
    child.name.copy(block, at + HEADER_BYTES);
    at += recordBytes(child);
  }
  return block;
}

/** The first needs no hash, and its place holds how many there could be, and how many there are. */
function writePointers(node: Buffer, offset: number, pointers: Pointer[]): void {
  for (const [index, { hash, block }] of pointers.entries()) {
    node.writeUInt32LE(hash, offset + index * POINTER_BYTES);
    node.writeUInt32LE(block, offset + index * POINTER_BYTES + 4);
  }
  node.writeUInt16LE(capacityFrom(offset), offset);
  node.writeUInt16LE(pointers.length, offset + 2);
}
