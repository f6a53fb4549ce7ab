import type { Duplex } from 'node:stream';
import { linkClosed, messageOf, SandpiperError } from '../sandbox/errors';
import { withTimer } from '../sandbox/waiting';
import { Channel, type ChannelKind, parseClose } from './channel';
import { type Fields, u32 } from './fields';
import { FRAME, LINK_CHANNEL, MAX_AGENT_STRING, MAX_PAYLOAD, VERSION, violation } from './protocol';
import { type Frame, Wire } from './wire';

/** Long enough for a slow machine to flush its disk. It only ends the wait for an agent that hangs. */
const DISCONNECT_TIMEOUT_MS = 60_000;

export interface Greeting {
  posix: boolean;
  root: string;
  shell: string[];
  revision: number;
}

/** The host's end of a link: it opens channels, and routes frames to them. */
export class AgentConnection {
  readonly closed: AbortSignal;
  readonly greeting: Promise<Greeting>;
  private readonly closing = new AbortController();
  private readonly wire: Wire;
  private readonly channels = new Map<number, Channel>();
  private readonly outcome: Promise<SandpiperError | undefined>;
  private settle!: (failure: SandpiperError | undefined) => void;
  private greet: ((greeting: Greeting) => void) | undefined;
  private lastChannel = LINK_CHANNEL;
  private disconnecting = false;

  constructor(
    private readonly stream: Duplex,
    hello: Uint8Array[],
  ) {
    this.closed = this.closing.signal;
    this.outcome = new Promise((resolve) => (this.settle = resolve));
    this.greeting = new Promise((resolve, reject) => {
      this.greet = resolve;
      void this.outcome.then(reject);
    });
    this.wire = new Wire(stream, {
      maxPayload: MAX_PAYLOAD,
      maxString: MAX_AGENT_STRING,
      receive: (frame) => this.receive(frame),
      fail: (error) => this.fail(error),
    });
    const lose = () => this.fail(new Error('it has stopped'));
    stream.on('error', (error) => this.fail(error));
    stream.on('end', lose).on('close', lose);
    if (stream.destroyed) lose();
    this.wire.send(FRAME.hello, LINK_CHANNEL, ...hello);
  }

  open(kind: ChannelKind, ...request: Uint8Array[]): Channel {
    this.closed.throwIfAborted();
    if (this.disconnecting) throw linkClosed();
    const number = ++this.lastChannel;
    const send = (type: number, ...fields: Uint8Array[]) => {
      if (!this.disconnecting) this.wire.send(type, number, ...fields);
    };
    const channel = new Channel({ send, congestion: () => this.wire.congestion() }, kind);
    this.channels.set(number, channel);
    send(kind.type, u32(kind.window), ...request);
    return channel;
  }

  /** Says the host's last word and waits for the agent's. Returns what went wrong instead, if anything. */
  async disconnect(type: number): Promise<SandpiperError | undefined> {
    if (!this.disconnecting) this.wire.send(type, LINK_CHANNEL);
    this.disconnecting = true;
    return withTimer(DISCONNECT_TIMEOUT_MS, () => this.fail(new Error('it does not answer')), this.outcome);
  }

  fail(cause: unknown): void {
    if (cause instanceof SandpiperError) return this.finish(cause);
    const message = `The link to the sandbox was lost: ${messageOf(cause)}.`;
    this.finish(new SandpiperError('unavailable', message, { cause }));
  }

  private finish(failure: SandpiperError | undefined): void {
    if (this.closed.aborted) return;
    const reason = failure ?? linkClosed();
    this.stream.destroy(failure);
    this.closing.abort(reason);
    for (const channel of this.channels.values()) channel.finish(reason);
    this.channels.clear();
    this.settle(failure);
  }

  private receive({ type, channel: number, fields }: Frame): void {
    if (number === LINK_CHANNEL) return this.receiveOwn(type, fields);
    const channel = this.channels.get(number);
    if (!channel) throw violation(`channel ${number} is not open`);
    channel.receive(type, fields);
    if (type === FRAME.close) this.channels.delete(number);
  }

  private receiveOwn(type: number, fields: Fields): void {
    if (type === FRAME.ready && this.greet) {
      this.greet(parseGreeting(fields));
      this.greet = undefined;
    } else if (type === FRAME.close) {
      const failure = parseClose(fields);
      if (!failure && !this.disconnecting) throw violation('it left unasked');
      this.finish(failure);
    } else {
      throw violation(`a frame of type ${type} was not expected`);
    }
  }
}

function parseGreeting(fields: Fields): Greeting {
  const version = fields.u32();
  if (version !== VERSION) {
    throw new SandpiperError(
      'unsupported',
      `The sandbox's agent speaks version ${version} of the protocol, and this Sandpiper speaks version ${VERSION}. Use the Sandpiper that made the sandbox.`,
    );
  }
  const greeting = { posix: fields.flag(), root: fields.str(), shell: fields.list() };
  if (greeting.shell.length === 0) throw violation('it names no shell');
  return { ...greeting, revision: fields.remaining > 0 ? fields.u32() : 0 };
}
