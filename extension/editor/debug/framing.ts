// The debug adapter protocol's framing: a Content-Length header, an empty line, and that many bytes of JSON.
import { SandpiperError } from '../../sandbox/errors';
import { megabytes } from '../../sandbox/text';

export const LARGEST_MESSAGE_BYTES = 64 * 2 ** 20;
const LONGEST_HEADER_BYTES = 1024;

export function frame(message: object): Buffer {
  const body = JSON.stringify(message);
  return Buffer.from(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

export class FrameReader {
  private parts: Uint8Array[] = [];
  private size = 0;
  /** Set between a header and the end of its body. */
  private bodyBytes: number | undefined;

  /** The messages that this chunk completes. Throws at anything else. */
  *read(chunk: Uint8Array): Iterable<unknown> {
    this.parts.push(chunk);
    this.size += chunk.length;
    if (this.size < (this.bodyBytes ?? 0)) return;

    let rest = Buffer.concat(this.parts);
    for (;;) {
      if (this.bodyBytes === undefined) {
        const start = rest.toString('latin1', 0, LONGEST_HEADER_BYTES);
        const end = start.indexOf('\r\n\r\n');
        if (end < 0 && start.length < LONGEST_HEADER_BYTES) break;
        this.bodyBytes = lengthIn(start, end);
        rest = rest.subarray(end + 4);
      }
      if (rest.length < this.bodyBytes) break;
      const body = rest.toString('utf8', 0, this.bodyBytes);
      rest = rest.subarray(this.bodyBytes);
      this.bodyBytes = undefined;
      yield parse(body);
    }
    this.parts = [rest];
    this.size = rest.length;
  }
}

function lengthIn(start: string, headerEnd: number): number {
  const length = /^Content-Length: *(\d+)$/im.exec(start.slice(0, Math.max(headerEnd, 0)))?.[1];
  if (length === undefined) throw notAMessage(start);
  if (Number(length) <= LARGEST_MESSAGE_BYTES) return Number(length);
  throw new SandpiperError('failed', `It sent a message of more than ${megabytes(LARGEST_MESSAGE_BYTES)}.`);
}

function parse(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw notAMessage(body);
  }
}

function notAMessage(text: string): SandpiperError {
  return new SandpiperError(
    'failed',
    `It sent what is not a debug message: ${JSON.stringify(text.slice(0, 100))}`,
  );
}
