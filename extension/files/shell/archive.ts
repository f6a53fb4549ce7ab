const BLOCK = 512;
export const MAX_MEMBER_NAME_BYTES = 100;

export interface Member {
  name: string;
  mode: number;
  mtimeMs?: number;
  bytes: Uint8Array;
}

/**
 * A plain ustar archive. Libraries put names that are not ASCII into pax records, which `tar` converts to the
 * locale or to another normal form. Here they stay the bytes that they are.
 */
export function archiveOf(members: readonly Member[]): Buffer {
  const room = ({ bytes }: Member) => BLOCK + Math.ceil(bytes.length / BLOCK) * BLOCK;
  const archive = Buffer.alloc(members.reduce((sum, member) => sum + room(member), 2 * BLOCK));
  let offset = 0;
  for (const member of members) {
    writeHeader(archive.subarray(offset, offset + BLOCK), member);
    archive.set(member.bytes, offset + BLOCK);
    offset += room(member);
  }
  return archive;
}

function writeHeader(header: Buffer, { name, mode, mtimeMs = 1000, bytes }: Member): void {
  const octal = (value: number, width: number) => `${value.toString(8).padStart(width - 1, '0')}\0`;
  const [owner, mtime, blankSum, regularFile] = [
    octal(0, 8),
    octal(Math.floor(mtimeMs / 1000), 12),
    ' '.repeat(8),
    '0',
  ];
  header.write(name, 0, MAX_MEMBER_NAME_BYTES);
  header.write(
    octal(mode, 8) + owner + owner + octal(bytes.length, 12) + mtime + blankSum + regularFile,
    100,
  );
  header.write('ustar\x0000', 257);
  let sum = 0;
  for (let index = 0; index < BLOCK; index++) sum += header[index] ?? 0;
  header.write(octal(sum, 7), 148);
}
