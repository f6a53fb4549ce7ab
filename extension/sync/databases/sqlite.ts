// As much of SQLite's file formats as it takes to tell its files, and to apply a write-ahead log.
import type { Content } from '../../sandbox/files';

const DATABASE_MAGIC = Buffer.from('SQLite format 3\0');
const JOURNAL_MAGIC = Buffer.from('d9d505f920a163d7', 'hex');
/** Its lowest bit says that the checksums read words as big-endian. */
const LOG_MAGIC = 0x377f0682;
const LOG_VERSION = 3_007_000;
const LOG_HEADER = 32;
const FRAME_HEADER = 24;

export const SMALLEST_PAGE = 512;
export const LARGEST_PAGE = 65_536;

export function startsDatabase(head: Buffer): boolean {
  return head.subarray(0, DATABASE_MAGIC.length).equals(DATABASE_MAGIC);
}

export function startsLog(head: Buffer): boolean {
  return head.length >= 4 && (head.readUInt32BE(0) & ~1) === LOG_MAGIC;
}

/** The journal of a transaction that may have changed the database already. */
export function startsHotJournal(head: Buffer): boolean {
  return head.subarray(0, JOURNAL_MAGIC.length).equals(JOURNAL_MAGIC);
}

export function startsLogIndex(head: Buffer): boolean {
  return head.length >= 4 && [head.readUInt32LE(0), head.readUInt32BE(0)].includes(LOG_VERSION);
}

/** What the committed transactions of a log come to. */
export interface Commits {
  pageSize: number;
  /** Of the database after them. */
  size: number;
  /** The last version of each page, by its number from 1. */
  pages: Map<number, Buffer>;
}

/** A log counts up to its first frame that fails the running checksum. Undefined if it holds no commit by then. */
export async function readCommits(content: Content): Promise<Commits | undefined> {
  let header: Buffer | undefined;
  let [pageSize, size, first, second] = [0, 0, 0, 0];
  let isValid = true;
  const pages = new Map<number, Buffer>();
  const uncommitted = new Map<number, Buffer>();

  const add = (bytes: Buffer, bigEndian: boolean) => {
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0; at < bytes.length; at += 8) {
      first = (first + words.getUint32(at, !bigEndian) + second) >>> 0;
      second = (second + words.getUint32(at + 4, !bigEndian) + first) >>> 0;
    }
  };
  const isSum = (bytes: Buffer, at: number) =>
    bytes.readUInt32BE(at) === first && bytes.readUInt32BE(at + 4) === second;

  for await (const piece of pieces(
    content,
    () => (header ? FRAME_HEADER + pageSize : LOG_HEADER),
    () => isValid,
  )) {
    const bigEndian = ((header ?? piece).readUInt32BE(0) & 1) === 1;
    if (!header) {
      [header, pageSize] = [piece, piece.readUInt32BE(8)];
      add(header.subarray(0, 24), bigEndian);
      const isPageSize =
        pageSize >= SMALLEST_PAGE && pageSize <= LARGEST_PAGE && (pageSize & (pageSize - 1)) === 0;
      isValid = startsLog(header) && isPageSize && isSum(header, 24);
      continue;
    }
    const [number, pagesAfter, page] = [
      piece.readUInt32BE(0),
      piece.readUInt32BE(4),
      piece.subarray(FRAME_HEADER),
    ];
    add(piece.subarray(0, 8), bigEndian);
    add(page, bigEndian);
    isValid = number > 0 && piece.subarray(8, 16).equals(header.subarray(16, 24)) && isSum(piece, 16);
    if (isValid) uncommitted.set(number, page);
    if (!isValid || pagesAfter === 0) continue;
    for (const entry of uncommitted) pages.set(...entry);
    uncommitted.clear();
    size = pagesAfter * pageSize;
  }
  return size > 0 ? { pageSize, size, pages } : undefined;
}

/** Whole pieces, for as long as they are wanted. The rest is read too, since only its end vouches for the start. */
async function* pieces(
  content: Content,
  nextSize: () => number,
  isWanted: () => boolean,
): AsyncGenerator<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const chunk of content) {
    if (!isWanted()) continue;
    rest = Buffer.concat([rest, chunk]);
    for (let size; isWanted() && rest.length >= (size = nextSize()); rest = rest.subarray(size))
      yield Buffer.from(rest.subarray(0, size));
  }
}

/** The bytes that a checkpoint would leave in the database. */
export async function* checkpointed(
  database: Content,
  { pageSize, size, pages }: Commits,
): AsyncGenerator<Uint8Array> {
  let position = 0;
  const patched = (chunk: Buffer) => {
    const end = position + chunk.length;
    for (let start = position - (position % pageSize); start < end; start += pageSize)
      pages
        .get(start / pageSize + 1)
        ?.copy(chunk, Math.max(start - position, 0), Math.max(position - start, 0));
    position = end;
    return chunk;
  };
  for await (const chunk of database)
    if (position < size) yield patched(Buffer.from(chunk.subarray(0, size - position)));
  while (position < size) yield patched(Buffer.alloc(Math.min(64 * pageSize, size - position)));
}
