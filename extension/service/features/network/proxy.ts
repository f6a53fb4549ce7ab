import {
  createServer,
  request,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import { pipeline, type Duplex } from 'node:stream';
import { messageOf } from '../../../sandbox/errors';
import { splice } from '../../contract/splice';
import { Denial, type EgressPolicy } from './egress-policy';
import { parseTarget, type Target } from './hosts';

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade)$/;
/** A client may send requests without waiting for answers, and each would hold a socket of ours. */
const MOST_OPEN = 256;

/** An HTTP and CONNECT proxy that listens nowhere: it is handed each connection. */
export class HttpProxy {
  private readonly server = createServer({ requestTimeout: 0 });
  private readonly connections = new Set<Duplex>();
  private open = 0;

  constructor(
    private readonly policy: EgressPolicy,
    private readonly onTraffic: () => void,
  ) {
    this.server.on('request', (incoming, response) => void this.forward(incoming, response));
    this.server.on('connect', (incoming, connection, head) => void this.tunnel(incoming, connection, head));
  }

  accept(connection: Duplex): void {
    this.server.emit('connection', this.track(connection));
  }

  /** For a connection that speaks no HTTP, and whose target is known. A refusal just closes it. */
  relay(connection: Duplex, target: Target): void {
    this.track(connection);
    this.dial(target).then(
      (upstream) => splice(connection, upstream, this.onTraffic),
      () => connection.destroy(),
    );
  }

  /** Ends every connection, so that the next ones are decided anew. */
  cut(): void {
    for (const connection of this.connections) connection.destroy();
  }

  private track(connection: Duplex): Duplex {
    this.connections.add(connection);
    return connection
      .on('error', () => connection.destroy())
      .on('close', () => this.connections.delete(connection));
  }

  private async dial(target: Target | undefined): Promise<Duplex> {
    if (!target) throw new Denial('refused', 'Only http:// addresses and CONNECT can pass this proxy.');
    if (this.open >= MOST_OPEN) throw new Denial('failed', `More than ${MOST_OPEN} connections are open.`);
    this.open++;
    try {
      return this.track(await this.policy.open(target)).once('close', () => this.open--);
    } catch (error) {
      this.open--;
      throw error;
    }
  }

  private async tunnel(incoming: IncomingMessage, connection: Duplex, head: Buffer): Promise<void> {
    try {
      const upstream = await this.dial(parseTarget(incoming.url ?? '', 443));
      connection.write('HTTP/1.1 200 Connection established\r\n\r\n');
      upstream.write(head);
      splice(connection, upstream, this.onTraffic);
    } catch (error) {
      const { status, reason, body } = refusalOf(error);
      connection.end(`HTTP/1.1 ${status} ${reason}\r\nConnection: close\r\n\r\n${body}`).resume();
    }
  }

  private async forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, host = '', path = ''] = /^http:\/\/([^/?#]*)(.*)$/i.exec(incoming.url ?? '') ?? [];
    const refuse = (error: unknown) => {
      const { status, reason, body } = refusalOf(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, reason, { 'content-type': 'text/plain' }).end(body);
    };
    let upstream: Duplex | undefined;
    try {
      upstream = await this.dial(parseTarget(host, 80));
      if (incoming.socket.destroyed) return void upstream.destroy();
      response.once('close', () => upstream?.destroy());
      const outgoing = request({
        createConnection: () => upstream,
        method: incoming.method,
        path: path.startsWith('/') ? path : `/${path}`,
        // Another Host would reach another site behind the same address.
        headers: { ...endToEnd(incoming.headers), host },
      });
      outgoing.on('error', refuse).on('response', (answer) => {
        response.writeHead(Math.max(answer.statusCode ?? 0, 200), endToEnd(answer.headers));
        pipeline(answer, response, () => undefined);
        answer.on('data', this.onTraffic);
      });
      incoming.pipe(outgoing);
    } catch (error) {
      upstream?.destroy();
      refuse(error);
    }
  }
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

function refusalOf(error: unknown): { status: number; reason: string; body: string } {
  const body = `Sandpiper: ${messageOf(error)}\n`;
  const isPolicy = error instanceof Denial && error.outcome !== 'failed';
  return isPolicy
    ? { status: 403, reason: 'Blocked by Sandpiper', body }
    : { status: 502, reason: 'Bad Gateway', body };
}
