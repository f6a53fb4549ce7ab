import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { WebSocket } from 'ws';
import * as z from 'zod';
import { SandpiperError } from '../../../sandbox/errors';
import { LARGEST_MESSAGE_BYTES } from '../framing';
import type { Peer } from '../peer';

const id = z.number();

const MessageSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('ready'), preload: z.string(), options: z.string() }),
  z.object({ kind: z.literal('opened'), id, title: z.string(), key: z.string().regex(/^[\w-]{1,64}$/) }),
  z.object({ kind: z.literal('data'), id, data: z.string() }),
  z.object({ kind: z.literal('closed'), id }),
  z.object({ kind: z.literal('file'), id, text: z.string().optional() }),
]);

/** Where the preload is, and the sandbox's own NODE_OPTIONS. */
type Ready = { preload: string; options: string };

/** Far more than are ever debugged at once. The others are open only until they have been told to run. */
const MOST_CONNECTIONS = 1000;

/** This end of `relay-script.ts`. */
export class Relay {
  readonly ready: Promise<Ready>;
  readonly ended: Peer['ended'];
  private readonly peer: Peer;
  private readonly connections = new Map<number, Duplex>();
  private readonly reads = new Map<number, (text?: string) => void>();
  private readCount = 0;
  private becomeReady?: (ready: Ready) => void;

  constructor(
    start: (receive: (message: unknown) => void) => Peer,
    private readonly onInspector: (inspector: WebSocket, title: string) => void,
  ) {
    this.peer = start((message) => this.receive(message));
    this.ended = this.peer.ended;
    this.ready = new Promise((resolve, reject) => {
      this.becomeReady = resolve;
      void this.ended.then((failure) => {
        reject(failure ?? new SandpiperError('failed', 'Node exited before debugging began.'));
        for (const connection of this.connections.values()) connection.destroy();
        for (const answer of this.reads.values()) answer();
      });
    });
  }

  /** A text file of the sandbox, unless it is missing or larger than `limit` bytes. */
  read(file: string, limit: number): Promise<string | undefined> {
    return new Promise((resolve) => {
      const id = ++this.readCount;
      this.reads.set(id, (text) => resolve(text !== undefined && text.length <= limit ? text : undefined));
      this.peer.send({ kind: 'read', id, file, limit });
    });
  }

  private receive(received: unknown): void {
    const message = MessageSchema.safeParse(received).data;
    switch (message?.kind) {
      case 'ready':
        return this.becomeReady?.(message);
      case 'opened':
        return this.onInspector(this.connect(message.id, message.key), message.title);
      case 'data':
        return void this.connections.get(message.id)?.push(Buffer.from(message.data, 'base64'));
      case 'closed':
        this.connections.get(message.id)?.push(null);
        return void this.connections.delete(message.id);
      case 'file':
        this.reads.get(message.id)?.(message.text);
        return void this.reads.delete(message.id);
      case undefined:
        throw new SandpiperError('failed', 'It sent a message that makes no sense.');
    }
  }

  private connect(id: number, key: string): WebSocket {
    if (this.connections.has(id) || this.connections.size >= MOST_CONNECTIONS)
      throw new SandpiperError('failed', 'It announced too many processes.');
    const connection = new Duplex({
      allowHalfOpen: false,
      read: () => undefined,
      write: (data: Buffer, _encoding, done) => {
        this.peer.send({ kind: 'data', id, data: data.toString('base64') });
        done();
      },
    });
    connection.on('close', () => this.connections.delete(id) && this.peer.send({ kind: 'close', id }));
    this.connections.set(id, connection);
    // No such socket is opened. For an address with a host, VS Code's proxy support would make a connection of its own.
    const inspector = new WebSocket(`ws+unix:/dev/null:/${key}`, {
      createConnection: () => connection as Socket,
      perMessageDeflate: false,
      maxPayload: LARGEST_MESSAGE_BYTES,
    });
    return inspector.on('error', () => connection.destroy());
  }
}
