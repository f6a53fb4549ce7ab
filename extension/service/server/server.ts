import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { WebSocketServer, type WebSocket } from 'ws';
import * as z from 'zod';
import { Channel } from '../../client/channel';
import type { ClientCalls } from '../../client/model';
import { errorToWire, openCalls, type Hello } from '../../client/wire';
import type { Call } from '../contract/calls';
import { CLIENT_EVENTS } from '../contract/client';
import type { Feature } from '../contract/feature';
import { finish, type Stream, type StreamChannel } from '../contract/streams';
import { ConnectedClient, type ConnectedClients } from './clients';
import { byName, HelloSchema, parseRequest } from './requests';

/** What the server serves. */
export interface Served {
  readonly features: readonly Feature[];
  readonly clients: ConnectedClients;
  readonly isStopping: boolean;
  welcome(client: ConnectedClient, hello: Hello): Promise<void>;
  dismiss(client: ConnectedClient): void;
  withoutSecrets(error: unknown): Error;
}

const SIGN_OF_LIFE_MS = 1000;

/** Its client then starts the next service, and no sooner. Meanwhile it is shown that this one does not hang. */
function holdUntilExit(connection: Duplex): void {
  // HTTP lets empty lines come before an answer.
  const timer = setInterval(() => connection.write('\r\n'), SIGN_OF_LIFE_MS);
  connection.once('close', () => clearInterval(timer));
}

/** Turns connections into clients and their streams, and checks what they send. */
export class Server {
  private readonly sockets = new WebSocketServer({ noServer: true, clientTracking: false });
  private readonly calls: Map<string, Call>;
  private readonly streams: Map<string, Stream>;
  private readonly streamRequest: z.ZodType<{ kind: string }>;

  constructor(
    private readonly service: Served,
    private readonly token: string,
  ) {
    this.calls = byName(service.features.map(({ calls }) => calls));
    this.streams = byName(service.features.map(({ streams }) => streams));
    const requests = [...this.streams].map(([kind, { fields }]) =>
      z.object({ ...fields, kind: z.literal(kind) }),
    );
    this.streamRequest = z.discriminatedUnion('kind', requests as [(typeof requests)[number]]);
  }

  accept(request: IncomingMessage, connection: Duplex, head: Buffer): void {
    if (request.headers.authorization !== this.token) return void connection.destroy();
    if (this.service.isStopping) return holdUntilExit(connection);
    this.sockets.handleUpgrade(request, connection, head, (socket) => {
      if (request.url === '/calls') return this.serveCalls(socket);
      const client = this.service.clients.all.find(({ hello }) => request.url === `/stream/${hello?.id}`);
      if (client) void this.serveStream(client, new Channel(socket));
      else socket.terminate();
    });
  }

  private serveCalls(socket: WebSocket): void {
    const { service } = this;
    const client: ConnectedClient = new ConnectedClient(() => remote);
    const handlers = [...this.calls].map(([name, { schema, run, background }]) => {
      const handler = async (...given: unknown[]) => {
        if (!background) service.clients.noteActive(client);
        try {
          return await run(parseRequest(name, schema, given), client);
        } catch (error) {
          throw service.withoutSecrets(error);
        }
      };
      return [name, handler] as const;
    });
    const hello = (given: unknown) => service.welcome(client, parseRequest('hello', HelloSchema, given));
    const remote = openCalls<ClientCalls>(socket, { ...Object.fromEntries(handlers), hello }, [
      ...CLIENT_EVENTS,
    ]);
    service.clients.noteActive(client);
    socket.once('close', () => service.dismiss(client));
  }

  /** Never throws. */
  private async serveStream(client: ConnectedClient, channel: StreamChannel): Promise<void> {
    // A connection that is not being read does not notice its other end go.
    client.closed.addEventListener('abort', () => channel.close(), { signal: channel.closed });
    try {
      const request = parseRequest('a stream', this.streamRequest, await channel.next());
      await this.streams.get(request.kind)?.serve(request, channel, client);
    } catch (error) {
      await finish(channel, { kind: 'error', error: errorToWire(this.service.withoutSecrets(error)) });
    }
  }
}
