import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { WebSocketServer, type WebSocket } from 'ws';
import type { ClientCalls, ServiceCalls } from '../../client/api';
import { Channel } from '../../client/channel';
import { openCalls } from '../../client/wire';
import type { Service } from '../service';
import { handlersFor } from './calls';
import { Client, CLIENT_EVENTS } from './clients';
import { CALL_ARGUMENTS, HelloSchema, parseRequest } from './schemas';
import { serveStream } from './streams';

/** Calls that a window makes by itself, and that therefore say nothing of where its user is. */
const BACKGROUND_CALLS = new Set(['state', 'changes', 'log', 'stat', 'readFolder', 'watchFiles', 'setKeys']);

/** Turns connections into clients and their streams. */
export class Server {
  private readonly sockets = new WebSocketServer({ noServer: true, clientTracking: false });

  constructor(
    private readonly service: Service,
    private readonly token: string,
  ) {}

  accept(request: IncomingMessage, connection: Duplex, head: Buffer): void {
    if (request.headers.authorization !== this.token) return void connection.destroy();
    // Kept waiting until the exit, so that its client then starts the next service and no sooner.
    if (this.service.isStopping) return;
    this.sockets.handleUpgrade(request, connection, head, (socket) => {
      if (request.url === '/calls') return this.serveCalls(socket);
      const client = this.service.clients.all.find(({ hello }) => request.url === `/stream/${hello?.id}`);
      if (client) void serveStream(this.service, client, new Channel(socket));
      else socket.terminate();
    });
  }

  private serveCalls(socket: WebSocket): void {
    const { service } = this;
    const client: Client = new Client(() => remote);
    const handlers = handlersFor(service, client);
    const checked = Object.entries(handlers).map(([name, handler]) => {
      const call = async (...given: unknown[]) => {
        const schema = CALL_ARGUMENTS[name as keyof ServiceCalls];
        if (!BACKGROUND_CALLS.has(name)) service.clients.noteActive(client);
        try {
          return await (handler as (...args: unknown[]) => unknown)(
            ...parseRequest<unknown[]>(name, schema, given),
          );
        } catch (error) {
          throw service.withoutSecrets(error);
        }
      };
      return [name, call] as const;
    });
    const hello = (given: unknown) => service.welcome(client, parseRequest('hello', HelloSchema, given));
    const remote = openCalls<ClientCalls>(socket, { ...Object.fromEntries(checked), hello }, [
      ...CLIENT_EVENTS,
    ]);
    service.clients.noteActive(client);
    socket.once('close', () => service.dismiss(client));
  }
}
