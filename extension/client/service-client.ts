import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import type { BirpcReturn } from 'birpc';
import type { WebSocket } from 'ws';
import { Interruption } from '../sandbox/errors';
import type { TerminalSize } from '../sandbox/process';
import type { Side } from '../sandbox/sync';
import type { ClientCalls, ExecRequest, ExecResult, ServiceCalls, StreamRequest, TerminalEvent } from './api';
import { asPageChannel, Channel } from './channel';
import { dial } from './dial';
import type { Build, Claim } from './rendezvous';
import {
  errorFromWire,
  openCalls,
  serviceLost,
  type Hello,
  type StreamInput,
  type StreamOutput,
} from './wire';

export type ClientHandlers = {
  [Name in Exclude<keyof ClientCalls, 'progress'>]?: (
    ...args: Parameters<ClientCalls[Name]>
  ) => ReturnType<ClientCalls[Name]> | Promise<ReturnType<ClientCalls[Name]>>;
};

export interface ClientSetup {
  /** The `dist` folder. */
  installation: string;
  /** A client with `openPage` is a window, and one with `ask` has a user. */
  handlers?: ClientHandlers;
  /** By default, this process's. */
  environment?: NodeJS.ProcessEnv;
}

export interface TaskOptions {
  signal?: AbortSignal;
  onProgress?: (message: string) => void;
}

/** What goes to a command or a terminal. Calls keep their order; awaiting them gives backpressure. */
export interface Input {
  write(data: Uint8Array): Promise<void>;
  resize(size: TerminalSize): Promise<void>;
}

export interface RemoteCommand extends Input {
  endInput(): Promise<void>;
  result: Promise<ExecResult>;
}

export interface CommandOutput {
  /** The command is held back until the returned promise settles. */
  onOutput: (data: Uint8Array, stream: 'stdout' | 'stderr') => void | Promise<void>;
}

export interface TerminalLink extends Input {
  /** Ends after `exit` or `detach`. Throws `unavailable` if the service is lost. Reading slowly paces it. */
  events: AsyncIterable<TerminalEvent>;
  restart(): Promise<void>;
  /** Leaves the terminal running. */
  detach(): void;
}

const CHUNK_BYTES = 256 * 1024;

type Failure = Extract<StreamOutput, { kind: 'error' }>;

export class ServiceClient {
  readonly call: BirpcReturn<ServiceCalls & { hello(hello: Hello): void }, object>;
  readonly closed: Promise<void>;
  readonly build: Build;
  private readonly id = randomUUID();
  private readonly progressListeners = new Map<string, TaskOptions['onProgress']>();

  private constructor(
    private readonly claim: Claim,
    private readonly socket: WebSocket,
    handlers: ClientHandlers,
  ) {
    const ignore = () => undefined;
    this.build = claim.build;
    this.closed = new Promise((resolve) => socket.once('close', () => resolve()));
    this.call = openCalls(socket, {
      ...{
        stateChanged: ignore,
        logged: ignore,
        filesChanged: ignore,
        historyChanged: ignore,
        warn: ignore,
        stopping: ignore,
        askNetwork: ignore,
      },
      ...handlers,
      progress: (task: string, message: string) => this.progressListeners.get(task)?.(message),
    });
    socket.resume();
  }

  static async open(claim: Claim, socket: WebSocket, setup: ClientSetup): Promise<ServiceClient> {
    const { handlers = {}, installation, environment = process.env } = setup;
    const client = new ServiceClient(claim, socket, handlers);
    await client.call.hello({
      id: client.id,
      installation,
      environment: Object.fromEntries(
        Object.entries(environment).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
      ),
      hostsPages: handlers.openPage !== undefined,
      answers: handlers.ask !== undefined,
      followsState: handlers.stateChanged !== undefined,
    });
    return client;
  }

  /** Runs a slow call: `client.task({ signal, onProgress }, (task) => client.call.boot(request, task))`. */
  async task<T>({ signal, onProgress }: TaskOptions, run: (task: string) => Promise<T>): Promise<T> {
    const task = randomUUID();
    const cancel = () => {
      const plainly = () => this.call.cancel(task);
      // An older service has no `interrupt`.
      const asking =
        signal?.reason instanceof Interruption ? this.call.interrupt(task).catch(plainly) : plainly();
      asking.catch(() => undefined);
    };
    this.progressListeners.set(task, onProgress);
    if (signal?.aborted) cancel();
    signal?.addEventListener('abort', cancel);
    try {
      return await run(task);
    } finally {
      signal?.removeEventListener('abort', cancel);
      this.progressListeners.delete(task);
    }
  }

  exec(request: ExecRequest, options: TaskOptions & CommandOutput): RemoteCommand {
    let opening: Promise<Channel<StreamOutput, StreamInput>>;
    const result = this.task(options, async (task) => {
      opening = this.openStream({ kind: 'exec', request, task });
      for await (const message of answers(await opening)) {
        if (message.kind === 'result') return message.result;
        if ('data' in message)
          await options.onOutput(message.data, message.kind === 'data' ? 'stdout' : 'stderr');
      }
      throw serviceLost();
    });
    // A stream that could not open is reported once, by the result.
    const send = (input: StreamInput) =>
      opening.then(
        (channel) => channel.send(input),
        () => undefined,
      );
    return { ...inputOver(send), endInput: () => send({ kind: 'end' }), result };
  }

  async attachTerminal(id: string, size?: TerminalSize): Promise<TerminalLink> {
    const channel = await this.openStream<TerminalEvent | Failure, StreamInput>({
      kind: 'terminal',
      id,
      size,
    });
    let detached = false;
    async function* events(): AsyncIterable<TerminalEvent> {
      for await (const event of answers(channel)) {
        yield event;
        if (event.kind === 'exit') return;
      }
      if (!detached) throw serviceLost();
    }
    return {
      ...inputOver((input) => channel.send(input)),
      events: events(),
      restart: () => channel.send({ kind: 'restart' }),
      detach() {
        detached = true;
        channel.end();
      },
    };
  }

  /** All the bytes of a stream that only sends. */
  async read(request: StreamRequest): Promise<Uint8Array> {
    return collect(await this.openStream(request));
  }

  readFile(name: string, path: string): Promise<Uint8Array> {
    return this.read({ kind: 'read', name, path });
  }

  /** One side of a pending change, exactly as `version` names it. Empty if that side has no such file. */
  readVersion(name: string, path: string, side: Side, version: string): Promise<Uint8Array> {
    return this.read({ kind: 'version', name, path, side, version });
  }

  async writeFile(
    name: string,
    path: string,
    content: Uint8Array,
    options: { create: boolean; overwrite: boolean },
  ): Promise<void> {
    const { create, overwrite } = options;
    const request = { kind: 'write', name, path, size: content.length, create, overwrite } as const;
    const channel = await this.openStream<StreamOutput, StreamInput>(request);
    const sending = inputOver((input) => channel.send(input)).write(content);
    await Promise.all([collect(channel), sending, channel.send({ kind: 'end' })]);
  }

  /** Whole `Uint8Array` messages to and from the provider that asked for the page. */
  async relayPage(ticket: string): Promise<Duplex> {
    return asPageChannel(await this.openStream({ kind: 'page', ticket }));
  }

  /** Cancels this client's calls and commands. Terminals live on. */
  close(): void {
    this.socket.terminate();
  }

  async openStream<In, Out>(request: StreamRequest): Promise<Channel<In, Out>> {
    const socket = await dial(this.claim, `stream/${this.id}`).catch(() => Promise.reject(serviceLost()));
    const channel = new Channel<In, Out | StreamRequest>(socket);
    await channel.send(request);
    return channel;
  }
}

function inputOver(send: (input: StreamInput) => Promise<void>): Input {
  return {
    resize: (size) => send({ kind: 'resize', size }),
    async write(data) {
      // Queued all at once, so that a later write cannot come between the parts.
      const parts = [];
      for (let at = 0; at < data.length; at += CHUNK_BYTES) {
        parts.push(send({ kind: 'data', data: data.subarray(at, at + CHUNK_BYTES) }));
      }
      await Promise.all(parts);
    },
  };
}

/** A stream's messages. An error that the service sends is thrown. */
export async function* answers<In extends { kind: string }>(channel: Channel<In, never>) {
  try {
    for await (const message of channel) {
      if (message.kind === 'error') throw errorFromWire((message as unknown as Failure).error);
      yield message as Exclude<In, Failure>;
    }
  } finally {
    channel.close();
  }
}

async function collect(channel: Channel<StreamOutput, never>): Promise<Uint8Array> {
  const parts = [];
  for await (const message of answers(channel)) {
    if (message.kind === 'done') return Buffer.concat(parts);
    if (message.kind === 'data') parts.push(message.data);
  }
  throw serviceLost();
}
