import { count } from '../../sandbox/text';

/** What one answer may hold, so that a flood cannot fill an agent's context. */
export const MOST_BYTES = 24_000;
const LONGEST_LINE = 2000;

/** Keeps the start and the end of any amount of output. */
export class Excerpt {
  private head = Buffer.alloc(0);
  private tail = Buffer.alloc(0);
  private total = 0;

  constructor(private readonly half = MOST_BYTES / 4) {}

  add(data: Uint8Array): void {
    const room = this.half - this.head.length;
    this.total += data.length;
    this.head = Buffer.concat([this.head, data.subarray(0, room)]);
    this.tail = Buffer.concat([this.tail, data.subarray(room).subarray(-this.half)]).subarray(-this.half);
  }

  toString(): string {
    const left = this.total - this.head.length - this.tail.length;
    const gap = left > 0 ? `\n[${left} bytes left out]\n` : '';
    return Buffer.concat([this.head, Buffer.from(gap), this.tail]).toString();
  }
}

export function bounded(text: string): string {
  const excerpt = new Excerpt(MOST_BYTES / 2);
  excerpt.add(Buffer.from(text));
  return excerpt.toString();
}

/** As many bytes as an answer holds, and where to read on. */
export function bytesFrom(bytes: Buffer, offset: number, { isWhole = true } = {}): string {
  let end = offset + MOST_BYTES;
  // A part ends between characters.
  while (end > offset + MOST_BYTES - 3 && (bytes[end] ?? 0) >> 6 === 0b10) end--;
  const amount = isWhole ? `${bytes.length - end} more bytes` : 'There is more';
  const more = end < bytes.length ? `\n[${amount}: read on with offset ${end}]` : '';
  return bytes.subarray(offset, end).toString() + more;
}

/** Numbered lines, as many of those asked for as an answer holds, and where to read on. */
export function linesFrom(bytes: Buffer, first: number, most: number): string {
  const lines = bytes.toString().split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  if (first > lines.length) return `[The file has ${count(lines.length, 'line')}.]`;
  const shown = firstThatFit(
    lines.slice(first - 1, first - 1 + most).map((line, at) => `${first + at}\t${shortened(line)}`),
  );
  const next = first + shown.length;
  const left = lines.length - next + 1;
  if (left > 0) shown.push(`[${count(left, 'more line')}: read on with line ${next}]`);
  return shown.join('\n');
}

export function firstThatFit(lines: readonly string[]): string[] {
  let bytes = 0;
  const over = lines.findIndex((line) => (bytes += Buffer.byteLength(line) + 1) > MOST_BYTES);
  return lines.slice(0, over < 0 ? undefined : over);
}

function shortened(line: string): string {
  if (line.length <= LONGEST_LINE) return line;
  return `${line.slice(0, LONGEST_LINE)}[${line.length - LONGEST_LINE} more characters: read them by offset]`;
}
