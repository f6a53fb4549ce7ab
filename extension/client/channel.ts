import { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { decode, encode } from './wire';

/** Messages over a connection of their own. Not reading them holds the sender back. */
export class Channel<In, Out> implements AsyncIterable<In> {
  private readonly queue: Uint8Array[] = [];
  private readonly ending = new AbortController();
  private wake?: () => void;

  /** Aborts when the connection closes. Messages may still be waiting to be read. */
  readonly closed = this.ending.signal;

  constructor(private readonly socket: WebSocket) {
    socket.on('message', (bytes: Buffer) => {
      if (this.queue.push(bytes) > 1) socket.pause();
      this.wake?.();
    });
    socket.on('error', () => this.close());
    socket.on('close', () => this.close());
  }

  /** Undefined once the channel has closed and all of it is read. */
  async next(): Promise<In | undefined> {
    while (this.queue.length === 0 && !this.closed.aborted) {
      this.socket.resume();
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    const bytes = this.queue.shift();
    return bytes && (decode(bytes) as In);
  }

  async *[Symbol.asyncIterator](): AsyncIterator<In> {
    for (let message; (message = await this.next()) !== undefined;) yield message;
  }

  /** Settles when the system has taken the message, or it no longer can. */
  send(message: Out): Promise<void> {
    return new Promise((resolve) => this.socket.send(encode(message), () => resolve()));
  }

  /** Closes after what was sent has been delivered. */
  end(): void {
    this.socket.close();
  }

  close(): void {
    this.ending.abort();
    this.socket.terminate();
    this.wake?.();
  }
}

/** The channel as a stream of whole byte messages, which is what a page speaks. */
export function asPageChannel(channel: Channel<unknown, Uint8Array>): Duplex {
  return new Duplex({
    objectMode: true,
    read() {
      channel.next().then(
        (message) => (message instanceof Uint8Array ? this.push(message) : this.destroy()),
        () => this.destroy(),
      );
    },
    write(message: Uint8Array, _encoding, done) {
      void channel.send(message).then(() => done());
    },
    destroy(error, done) {
      channel.close();
      done(error);
    },
  });
}
