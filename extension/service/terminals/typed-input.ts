import type { Writable } from 'node:stream';

/** What was typed into a terminal, kept in order until a shell can take it. */
export class TypedInput {
  /** Whether any of it has reached a shell. */
  wasDelivered = false;
  private chunks: Uint8Array[] = [];
  private length = 0;

  get bytes(): number {
    return this.length;
  }

  add(data: Uint8Array): void {
    this.chunks.push(data);
    this.length += data.length;
  }

  deliverTo(shell: Writable): void {
    this.wasDelivered ||= this.chunks.length > 0;
    for (const data of this.chunks) shell.write(data);
    this.drop();
  }

  drop(): void {
    this.chunks = [];
    this.length = 0;
  }
}
