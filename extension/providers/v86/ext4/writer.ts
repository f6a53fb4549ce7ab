// Makes an ext4 file system, with files in it, on a disk that reads as zeros. It only ever adds.
import { randomBytes } from 'node:crypto';
import type { Content } from '../../../sandbox/files';
import type { Store } from '../machine/relayed-drive';
import { BlockStream } from './block-stream';
import { bookkeeping } from './bookkeeping';
import { folderBlocks } from './folder';
import { encodeInode, extentBlocks, FILE, FOLDER, LINK, MAP_BYTES, type Inode } from './inode';
import {
  BLOCK_BYTES,
  blocksFor,
  FIRST_FREE_INODE,
  INODE_BYTES,
  JOURNAL_INODE,
  layoutOf,
  ROOT_INODE,
  type Layout,
} from './layout';
import { SEED_BYTES } from './name-hash';

/** Linux makes a few folders as it starts. It finds blocks for them in group 0, which holds none of our data. */
const SPARE_INODES = 1024;
/** More than the longest name takes of its folder, with its share of the index. */
const BLOCKS_PER_NAME = 1 / 4;
/** No file on the largest disk needs more. */
const MAX_BLOCKS_OF_EXTENTS = 3;
/** A folder with more says 1, for "many". */
const MAX_LINKS = 65_000;

export const MAX_TARGET_BYTES = BLOCK_BYTES - 1;

export interface Node extends Inode {
  inode: number;
  /** A link's. */
  target?: string;
  /** A folder's. */
  children?: Map<string, Node>;
}

export type Folder = Node & { children: Map<string, Node> };

export function isFolder(node: Node | undefined): node is Folder {
  return node?.children !== undefined;
}

/** The caller sees to it that a name is free and short enough, and that there `hasRoomFor` what it adds. */
export class Ext4Writer {
  readonly root: Folder;
  readonly #layout: Layout;
  readonly #data: BlockStream;
  readonly #hashSeed = randomBytes(SEED_BYTES);
  /** By inode, from the first free one on. */
  readonly #nodes: Node[] = [];
  readonly #folders: { folder: Folder; parent: Folder }[] = [];

  /** Everything has `time`, in whole seconds, but for a file's own time of change. */
  constructor(
    private readonly store: Pick<Store, 'write' | 'flush'>,
    diskBytes: number,
    private readonly time: number,
  ) {
    this.#layout = layoutOf(diskBytes);
    this.#data = new BlockStream(store, this.#layout.data);
    this.root = { ...this.#inodeOf(FOLDER | 0o755), inode: ROOT_INODE, children: new Map() };
    this.#folders.push({ folder: this.root, parent: this.root });
    this.addFolder(this.root, 'lost+found', 0o700);
  }

  hasRoomFor(bytes: number): boolean {
    const { blocks, inodes } = this.#layout;
    const forFolders = this.#folders.length + (this.#nodes.length + 1) * BLOCKS_PER_NAME;
    return (
      this.#data.next + blocksFor(bytes) + MAX_BLOCKS_OF_EXTENTS + forFolders <= blocks &&
      this.#nodes.length + SPARE_INODES < inodes
    );
  }

  addFolder(parent: Folder, name: string, permissions: number): Folder {
    const folder = this.#add(parent, name, { ...this.#inodeOf(FOLDER | permissions), children: new Map() });
    this.#folders.push({ folder, parent });
    return folder;
  }

  /** If the content throws, nothing is added. */
  async addFile(parent: Folder, name: string, permissions: number, content: Content, mtime = this.time) {
    const stored = await this.#append(content);
    return this.#add(parent, name, { ...this.#inodeOf(FILE | permissions), ...stored, mtime });
  }

  async addLink(parent: Folder, name: string, target: string): Promise<Node> {
    const bytes = Buffer.from(target);
    const stored =
      bytes.length < MAP_BYTES ? { place: bytes, size: bytes.length } : await this.#append([bytes]);
    return this.#add(parent, name, { ...this.#inodeOf(LINK | 0o777), ...stored, target });
  }

  /** Until this has returned, the disk holds no file system. Nothing may be added after it. */
  async finish(): Promise<void> {
    for (const { folder, parent } of this.#folders) await this.#appendFolder(folder, parent);
    await this.#data.drain();

    const { journal, inodeTables } = this.#layout;
    const size = journal.blocks * BLOCK_BYTES;
    const reserved = Buffer.alloc((FIRST_FREE_INODE - 1) * INODE_BYTES);
    for (const node of [
      this.root,
      { ...this.#inodeOf(FILE | 0o600), inode: JOURNAL_INODE, size, place: journal.start },
    ])
      encodeInode(node).copy(reserved, (node.inode - 1) * INODE_BYTES);
    const table = new BlockStream(this.store, inodeTables);
    await table.write(reserved);
    for (const node of this.#nodes) await table.write(encodeInode(node));
    await table.drain();

    await this.store.write(
      bookkeeping(this.#layout, {
        dataEnd: this.#data.next,
        lastInode: FIRST_FREE_INODE + this.#nodes.length - 1,
        folderInodes: this.#folders.map(({ folder }) => folder.inode),
        hashSeed: this.#hashSeed,
        time: this.time,
      }),
    );
    await this.store.flush();
  }

  #inodeOf(mode: number): Inode {
    return { mode, size: 0, links: 1, mtime: this.time, ctime: this.time, place: 0 };
  }

  #add<T extends Inode>(parent: Folder, name: string, inode: T): T & Node {
    const node = Object.assign(inode, { inode: FIRST_FREE_INODE + this.#nodes.length });
    this.#nodes.push(node);
    parent.children.set(name, node);
    return node;
  }

  async #append(content: Content): Promise<Pick<Inode, 'place' | 'size'>> {
    const start = this.#data.next;
    let size = 0;
    try {
      for await (const bytes of content) {
        await this.#data.write(bytes);
        size += bytes.length;
      }
    } catch (error) {
      await this.#data.rewind(start);
      throw error;
    }
    this.#data.endBlock();
    for (const block of extentBlocks({ start, blocks: blocksFor(size) })) await this.#data.write(block);
    return { place: start, size };
  }

  async #appendFolder(folder: Folder, parent: Folder): Promise<void> {
    const children = [...folder.children].map(([name, { inode, mode }]) => ({
      name: Buffer.from(name),
      inode,
      mode,
    }));
    const blocks = folderBlocks(folder.inode, parent.inode, children, this.#hashSeed);
    const links = 2 + [...folder.children.values()].filter(isFolder).length;
    Object.assign(folder, await this.#append(blocks), {
      indexed: blocks.length > 1,
      links: links > MAX_LINKS ? 1 : links,
    });
  }
}
