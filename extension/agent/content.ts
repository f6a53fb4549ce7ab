// A file's bytes within a stream of records: chunks, then a verdict on them.
import { FileError, type FileProblem } from '../sandbox/errors';
import { type Content, onlyChunkOf } from '../sandbox/files';
import { type Fields, u32 } from './fields';
import type { Outflow } from './flow';
import { MAX_CHUNK, violation } from './protocol';
import type { RecordReader } from './record-reader';
import { encodeProblem, parseProblem } from './records';

const GOOD_END = Buffer.concat([u32(0), encodeProblem()]);

/** Content that throws, or is not `size` bytes, is marked void, and the stream goes on. */
export async function sendContent(outflow: Outflow, content: Content, size: number): Promise<void> {
  const whole = onlyChunkOf(content);
  if (whole?.length === size && size > 0 && size <= MAX_CHUNK)
    return outflow.write(u32(size), whole, GOOD_END);
  let problem: FileProblem | undefined;
  let missing = size;
  try {
    for await (const bytes of content) {
      missing -= bytes.length;
      if (missing < 0 || outflow.stopped) break;
      await sendChunks(outflow, bytes);
    }
    if (missing !== 0) problem = 'failed';
  } catch (error) {
    problem = sourceProblemOf(error);
  }
  await outflow.write(u32(0), encodeProblem(problem));
}

export async function sendChunks(outflow: Outflow, bytes: Uint8Array): Promise<void> {
  for (let offset = 0; offset < bytes.length; offset += MAX_CHUNK) {
    const chunk = bytes.subarray(offset, offset + MAX_CHUNK);
    await outflow.write(u32(chunk.length), chunk);
  }
}

/** Any other problem of the source would be mistaken for one of the target's. */
export function sourceProblemOf(error: unknown): FileProblem {
  return error instanceof FileError && error.problem === 'changed' ? 'changed' : 'failed';
}

/** All of a small file at once. Only for what the host sent: many tiny chunks would be parsed again and again. */
export function parseContent(fields: Fields, path: string): Content {
  const chunks = [];
  for (let length; (length = fields.u32()) > 0;) chunks.push(fields.bytes(length));
  const problem = parseProblem(fields);
  return problem ? failing(new FileError(problem, path)) : chunks;
}

function failing(error: FileError): Content {
  return {
    [Symbol.iterator]() {
      throw error;
    },
  };
}

export class ReceivedContent implements AsyncIterable<Uint8Array> {
  private leftInChunk = 0;
  private verdict: { problem: FileProblem | undefined } | undefined;
  private abandoned = false;
  private reading: Promise<unknown> | undefined;

  constructor(
    private readonly records: Pick<RecordReader, 'next' | 'some'>,
    private readonly path: string,
    /** How many bytes are still to come. */
    public missing: number,
  ) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    while (!this.verdict && !this.abandoned) {
      const bytes = await (this.reading = this.step());
      if (bytes) yield bytes;
    }
    const problem = this.abandoned ? 'failed' : this.verdict?.problem;
    if (problem) throw new FileError(problem, this.path);
  }

  /** Makes a late reader fail, so that it cannot take a part for the whole. */
  abandon(): void {
    this.abandoned ||= !this.verdict;
  }

  /** Moves on to the next record. */
  async skip(): Promise<void> {
    this.abandon();
    await this.reading;
    while (!this.verdict) await this.step();
  }

  private async step(): Promise<Buffer | undefined> {
    if (this.leftInChunk === 0) {
      this.leftInChunk = await this.records.next((fields) => {
        const length = fields.u32();
        if (length > Math.min(this.missing, MAX_CHUNK)) throw violation('a file is longer than announced');
        return length;
      });
    }
    if (this.leftInChunk === 0) {
      this.verdict = await this.records.next((fields) => {
        const problem = parseProblem(fields);
        if (!problem && this.missing > 0) throw violation('a file is shorter than announced');
        return { problem };
      });
      return undefined;
    }
    const bytes = await this.records.some(this.leftInChunk);
    this.leftInChunk -= bytes.length;
    this.missing -= bytes.length;
    return bytes;
  }
}
