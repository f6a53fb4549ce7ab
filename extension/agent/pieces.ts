// The pieces of a write from a basis. They travel as content does, with ranges among the chunks.
import { FileError, type FileProblem } from '../sandbox/errors';
import { isRange, type Piece, type Pieces } from '../sandbox/files';
import { sendChunks, sourceProblemOf } from './content';
import { type Fields, i64, u32, u8 } from './fields';
import type { Outflow } from './flow';
import type { RecordReader } from './record-reader';
import { encodeProblem, parseProblem } from './records';

/** In place of a chunk's length. */
const RANGE = 0xffff_ffff;

/** Pieces that throw are marked void, and the stream goes on. The agent checks that they add up. */
export async function sendPieces(outflow: Outflow, pieces: Pieces): Promise<void> {
  let problem: FileProblem | undefined;
  try {
    for await (const piece of pieces) {
      if (outflow.stopped) return;
      if (isRange(piece)) {
        const { offset, length, sums = [] } = piece;
        await outflow.write(u32(RANGE), i64(offset), i64(length), u8(sums.length > 0), ...sums.map(u32));
      } else {
        await sendChunks(outflow, piece);
      }
    }
  } catch (error) {
    problem = sourceProblemOf(error);
  }
  await outflow.write(u32(0), encodeProblem(problem));
}

export class ReceivedPieces implements AsyncIterable<Piece> {
  private verdict: ReturnType<typeof parseVerdict> | undefined;

  constructor(
    private readonly records: RecordReader,
    private readonly path: string,
  ) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Piece> {
    for (let piece; (piece = await this.next());) yield piece;
    if (this.verdict?.problem) throw new FileError(this.verdict.problem, this.path);
  }

  /** Moves on to the next record. */
  async skip(): Promise<void> {
    while (await this.next());
  }

  private async next(): Promise<Piece | undefined> {
    const piece = this.verdict ? undefined : await this.records.next(parsePiece);
    if (!piece) this.verdict ??= await this.records.next(parseVerdict);
    return piece;
  }
}

function parsePiece(fields: Fields): Piece | undefined {
  const length = fields.u32();
  if (length !== RANGE) return length > 0 ? fields.bytes(length) : undefined;
  return {
    offset: fields.size(),
    length: fields.size(),
    sums: fields.flag() ? [fields.u32(), fields.u32()] : undefined,
  };
}

function parseVerdict(fields: Fields) {
  return { problem: parseProblem(fields) };
}
