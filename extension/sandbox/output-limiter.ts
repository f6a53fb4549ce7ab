import { SequenceLimits } from './sequence-limits';

/** A piece ends once its sequences cost this much, so that whoever draws it can keep up piece by piece. */
const PIECE_COST = 32 * 1024;
/** The least code point that UTF-8 may spell with one, two and three bytes after the first. */
const SHORTEST_FORM = [0, 0x80, 0x800, 0x1_0000];

export interface Piece {
  data: Uint8Array;
  /** The work that it takes beyond its length, in characters of plain text that take as long. */
  cost: number;
}

/**
 * Bounds the work that a program's output can cause in a terminal. Whatever is within the limits passes at once
 * and byte for byte, however it is split. All that goes to one terminal must pass through the same limiter.
 */
export class OutputLimiter {
  private readonly limits = new SequenceLimits();
  private code = 0;
  private missingBytes = 0;
  private shortest = 0;
  /** The first bytes of this character are not passed on. */
  private isHeld = false;

  /** Reads no further than the piece that it yields, so other output may be put between two pieces. */
  *limit(bytes: Uint8Array): Generator<Piece> {
    for (let rest = bytes; rest.length > 0;) {
      const { data, length } = this.readPiece(rest);
      const { cost } = this.limits;
      this.limits.cost = 0;
      rest = rest.subarray(length);
      if (data.length > 0) yield { data, cost };
    }
  }

  private readPiece(bytes: Uint8Array): { data: Uint8Array; length: number } {
    const { limits } = this;
    const parts: Uint8Array[] = [];
    let copied = 0;
    let at = 0;
    const replace = (length: number, text: string) => {
      if (at > copied) parts.push(bytes.subarray(copied, at));
      if (text) parts.push(Buffer.from(text));
      copied = at + length;
    };

    for (; at < bytes.length && (limits.cost < PIECE_COST || !limits.isBetweenSequences); at++) {
      const byte = bytes[at] ?? 0;
      if (this.missingBytes > 0 && !isContinuation(byte)) {
        this.missingBytes = 0;
        const ending = limits.afterInvalidBytes();
        if (ending) replace(0, ending);
      }
      // Of a run of plain text, only the last character matters to the limits.
      if (isPlain(byte) && limits.isBetweenSequences) at = lastOfPlainRun(bytes, at);
      const instead = byte < 0x80 ? limits.next(bytes[at] ?? 0) : this.decode(byte);
      if (instead !== undefined) replace(1, instead);
    }
    const rest = bytes.subarray(copied, at);
    return { data: copied === 0 && parts.length === 0 ? rest : Buffer.concat([...parts, rest]), length: at };
  }

  /** Takes a byte that is not ASCII. Returns what must be sent instead, if anything. */
  private decode(byte: number): string | undefined {
    if (this.missingBytes === 0) {
      this.isHeld = this.limits.mayDrop;
      if (byte < 0xc2 || byte > 0xf4) return this.invalid();
      this.missingBytes = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
      this.shortest = SHORTEST_FORM[this.missingBytes] ?? 0;
      this.code = byte & (0x3f >> this.missingBytes);
    } else {
      this.code = (this.code << 6) | (byte & 0x3f);
      this.missingBytes--;
    }
    if (this.missingBytes > 0) return this.isHeld ? '' : undefined;

    const { code } = this;
    if (code < this.shortest || code > 0x10_ffff || (code >= 0xd800 && code < 0xe000)) return this.invalid();
    return this.limits.next(code) ?? (this.isHeld ? String.fromCodePoint(code) : undefined);
  }

  private invalid(): string | undefined {
    return this.limits.afterInvalidBytes() || (this.isHeld ? '' : undefined);
  }
}

function isPlain(byte: number): boolean {
  return byte >= 0x20 && byte < 0x7f;
}

function lastOfPlainRun(bytes: Uint8Array, start: number): number {
  let end = start + 1;
  while (end < bytes.length && isPlain(bytes[end] ?? 0)) end++;
  return end - 1;
}

function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}
