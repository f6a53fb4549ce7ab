import { Writable } from 'node:stream';
import { hasCode } from '../../sandbox/errors';
import type { Link } from './link';

/** Large enough for a distant server's round trip, and small enough to keep memory flat. */
const PIECE_BYTES = 512 * 1024;

/**
 * Concurrent requests overtake each other, so one is in flight at a time, and takes along all that has gathered.
 * Its answer comes once the process has taken the bytes, which paces the writer. (The SDK's input stream has none.)
 */
export function createInput(link: Link, tag: string, stream: 'stdin' | 'pty'): Writable {
  const process = { selector: { case: 'tag', value: tag } } as const;
  let accepting = true;

  function giveUp(error: unknown): void {
    accepting = false;
    // Carrying on after input that may or may not have arrived would leave a hole in it, or repeat it.
    if (hasCode(error, 'unavailable')) link.lose(error);
  }

  async function send(bytes: Buffer): Promise<void> {
    for (let start = 0; accepting && start < bytes.length; start += PIECE_BYTES) {
      const input = { input: { case: stream, value: bytes.subarray(start, start + PIECE_BYTES) } };
      await link.call((signal) => link.rpc.sendInput({ process, input }, { signal })).catch(giveUp);
    }
  }

  return new Writable({
    highWaterMark: PIECE_BYTES,
    writev(chunks, done) {
      void send(Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer))).then(() => done());
    },
    final(done) {
      if (!accepting || stream === 'pty') return done();
      void link
        .call((signal) => link.rpc.closeStdin({ process }, { signal }), { repeatable: true })
        .catch(giveUp)
        .then(() => done());
    },
  });
}
