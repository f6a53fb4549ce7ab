/** What one answer may hold, so that a flood cannot fill an agent's context. */
export const MOST_BYTES = 24_000;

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
