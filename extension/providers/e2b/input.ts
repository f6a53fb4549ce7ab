import { Readable, Writable } from 'node:stream';
import { hasCode } from '../../sandbox/errors';
import { listProcesses } from './control';
import { byPid, type EnvdClient, neverArrived } from './envd-client';

/** Large enough for a distant server's round trip, and small enough to keep memory flat. */
const PIECE_BYTES = 512 * 1024;
/** How long a request may outlast its link, so that we learn whether it arrived. */
const GRACE_MS = 5000;

/**
 * Concurrent requests overtake each other, so one is in flight at a time, and takes along all that has gathered.
 * Its answer comes once the process has taken the bytes, which paces the writer. Each is a short input stream,
 * because envd logs the content of a plain request, and passwords are typed here.
 */
export class Input extends Writable {
  private readonly process;
  private readonly unsent: Buffer[] = [];
  private sending = Promise.resolve();
  private accepting = true;

  constructor(
    private readonly client: EnvdClient,
    private readonly pid: number,
    private readonly stream: 'stdin' | 'pty',
  ) {
    super({ highWaterMark: PIECE_BYTES });
    this.process = byPid(pid);
  }

  /** What a terminal's next link should send first: all that certainly did not arrive over this one. */
  async takeUnsent(): Promise<Buffer> {
    let awaited;
    while (this.client.closed.aborted && awaited !== this.sending) await (awaited = this.sending);
    return Buffer.concat(this.unsent.splice(0));
  }

  /** The process has ended, and its pid may come to be another's. */
  discard(): void {
    this.accepting = false;
  }

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    this.sending = this.send(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(done);
  }

  override _final(done: () => void): void {
    const { client, process } = this;
    if (!this.accepting || this.stream === 'pty') return done();
    void client
      .call((signal) => client.rpc.closeStdin({ process }, { signal }), { repeatable: true })
      .catch((error) => hasCode(error, 'unavailable') && client.lose(error))
      .then(() => done());
  }

  private async send(bytes: Buffer): Promise<void> {
    for (let start = 0; this.accepting && start < bytes.length; start += PIECE_BYTES) {
      const piece = bytes.subarray(start, start + PIECE_BYTES);
      try {
        await this.client.call((signal) => this.sendPiece(piece, signal));
      } catch (error) {
        // Carrying on as if nothing had happened would leave a hole in the input.
        if (hasCode(error, 'unavailable') && (await this.mayStillRun())) this.client.lose(error);
        if (this.accepting && this.stream === 'pty') this.unsent.push(piece);
      }
    }
  }

  /** When the process is gone, envd hangs up on a large piece instead of answering. */
  private async mayStillRun(): Promise<boolean> {
    const processes = await listProcesses(this.client).catch(() => undefined);
    return processes?.some(({ pid }) => pid === this.pid) ?? true;
  }

  private async sendPiece(value: Buffer, closed: AbortSignal): Promise<void> {
    const request = new AbortController();
    closed.addEventListener('abort', () => setTimeout(() => request.abort(), GRACE_MS).unref());
    try {
      const messages = Readable.from([
        { event: { case: 'start', value: { process: this.process } } },
        { event: { case: 'data', value: { input: { input: { case: this.stream, value } } } } },
      ]);
      await this.client.streamingRpc.streamInput(messages, { signal: request.signal });
    } catch (error) {
      // The process is gone, or nobody knows what it got. Half a command line is safer than one with a hole.
      this.accepting = neverArrived(error);
      throw error;
    }
  }
}
