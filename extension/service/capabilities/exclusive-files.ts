import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pLimit from 'p-limit';
import { exactContent } from '../../files/content';
import { FileError } from '../../sandbox/errors';
import {
  type Applied,
  type Change,
  type Content,
  type Files,
  isTrouble,
  type OpenFile,
  type Trouble,
} from '../../sandbox/files';

const BATCH_BYTES = 8 * 1024 * 1024;
const BATCH_LENGTH = 2000;

/**
 * Lets one transfer run at a time. Its turn never waits on the caller, who may need a transfer of its own to go
 * on: so content is gathered first and handed over afterwards, in batches.
 */
export function exclusiveFiles(files: Files): Files {
  const inTurn = pLimit(1);

  async function readBatch(paths: readonly string[], spool: Spool): Promise<(OpenFile | Trouble)[]> {
    const answers: (OpenFile | Trouble)[] = [];
    for await (const answer of files.read(paths)) {
      answers.push(
        isTrouble(answer)
          ? answer
          : { ...answer, content: await spool.take(answer.content, answer.entry.size) },
      );
      if (spool.full) break;
    }
    return answers;
  }

  return {
    scan: (folders) => files.scan(folders),
    stat: (paths) => files.stat(paths),
    flush: () => files.flush(),

    async *read(paths) {
      for (let done = 0; done < paths.length;) {
        const spool = new Spool();
        try {
          const answers = await inTurn(readBatch, paths.slice(done, done + BATCH_LENGTH), spool);
          if (answers.length === 0) return;
          done += answers.length;
          yield* answers;
        } finally {
          await spool.clear();
        }
      }
    },

    async apply(changes) {
      const answers: (Applied | Trouble)[] = [];
      const spool = new Spool();
      const batch: Change[] = [];
      const send = async () => {
        answers.push(...(await inTurn(() => files.apply(batch.splice(0)))));
        await spool.clear();
      };
      try {
        for await (const change of changes) {
          batch.push(
            change.op === 'write'
              ? { ...change, basis: undefined, content: await spool.take(exactContent(change), change.size) }
              : change,
          );
          if (spool.full || batch.length === BATCH_LENGTH) await send();
        }
        if (batch.length > 0) await send();
        return answers;
      } finally {
        await spool.clear();
      }
    },
  };
}

/** Holds one batch: in memory, but for a file that is larger than a batch. */
class Spool {
  private bytes = 0;
  private folder: string | undefined;

  get full(): boolean {
    return this.bytes >= BATCH_BYTES;
  }

  /** Content that throws a `FileError` throws it again when it is replayed. */
  async take(content: Content, size: number): Promise<Content> {
    this.bytes += size;
    try {
      if (size <= BATCH_BYTES) {
        const chunks: Uint8Array[] = [];
        for await (const chunk of content) chunks.push(Buffer.from(chunk));
        return chunks;
      }
      this.folder = await mkdtemp(join(tmpdir(), 'sandpiper-spool-'));
      const file = join(this.folder, 'content');
      await pipeline(content, createWriteStream(file));
      return {
        [Symbol.asyncIterator]: () => createReadStream(file)[Symbol.asyncIterator]() as AsyncIterator<Buffer>,
      };
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      return {
        [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(error) }),
      };
    }
  }

  async clear(): Promise<void> {
    if (this.folder) await rm(this.folder, { recursive: true, force: true });
    this.folder = undefined;
    this.bytes = 0;
  }
}
