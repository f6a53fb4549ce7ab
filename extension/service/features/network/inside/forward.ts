// Passes one HTTP request on, and its answer back, without buffering either.
import { type IncomingMessage, request, type ServerResponse } from 'node:http';
import { type Duplex, pipeline } from 'node:stream';
import { messageOf } from '../../../../sandbox/errors';
import { splice } from '../../../contract/splice';
import type { Substitution } from '../../secrets';
import { Denial } from '../outside/denial';
import type { Route } from '../outside/route';

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade)$/i;

export interface Forwarding {
  incoming: IncomingMessage;
  response: ServerResponse;
  route: Route;
  /** For the Host header. Another would reach another site behind the same address. */
  authority: string;
  path: string;
  substitution: Substitution;
  /** The client's connection, if it asks for a WebSocket. */
  upgrading?: Duplex;
  onTraffic: () => void;
}

/** Throws, with nothing sent, if a secret may not be put in. */
export function forward(forwarding: Forwarding): void {
  const { incoming, response, route, authority, path, substitution, upgrading, onTraffic } = forwarding;
  const headers = [
    ['Host', authority],
    ...pairsOf(incoming)
      .filter(([name]) => !HOP_BY_HOP.test(name) && name.toLowerCase() !== 'host')
      .map(([name, value]) => [name, substitution.reveal(value)]),
    ...Object.entries(route.proxy?.headers ?? {}),
    ...Object.entries(upgrading ? { Connection: 'Upgrade', Upgrade: 'websocket' } : {}),
  ] as [string, string][];
  const address = route.proxy ? `http://${authority}${path}` : path;
  const outgoing = request({ agent: route, method: incoming.method, path: address, setHost: false });
  outgoing.on('error', (error) => {
    // The server had just closed an idle connection. A client knows what to do about that.
    if (outgoing.reusedSocket) response.destroy();
    else refuse(response, error);
  });
  response.once('close', () => response.writableFinished || outgoing.destroy());
  for (const [name, value] of headers) outgoing.appendHeader(name, value);

  outgoing.on('response', (answer) => {
    try {
      response.sendDate = false;
      for (const [name, value] of pairsOf(answer)) {
        if (!HOP_BY_HOP.test(name) && name.toLowerCase() !== 'transfer-encoding')
          response.appendHeader(name, substitution.conceal(value));
      }
      response.writeHead(
        Math.max(answer.statusCode ?? 0, 200),
        substitution.conceal(answer.statusMessage ?? ''),
      );
    } catch {
      return void response.destroy(); // The answer is no valid HTTP.
    }
    // A stream's first event may be a long time coming.
    if (answer.readableLength === 0) setImmediate(() => response.writableEnded || response.flushHeaders());
    pipeline(answer, response, () => undefined);
    answer.on('data', onTraffic);
  });
  if (upgrading) {
    outgoing.on('upgrade', (answer, upstream, head) => {
      const lines = pairsOf(answer).map(([name, value]) => `${name}: ${substitution.conceal(value)}\r\n`);
      upgrading.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
      upgrading.write(head);
      splice(upgrading, upstream, onTraffic);
    });
  }
  if (incoming.headers['transfer-encoding']) outgoing.flushHeaders();
  incoming.on('data', onTraffic).pipe(outgoing);
}

export function refuse(response: ServerResponse, error: unknown): void {
  const { status, reason, body } = refusalOf(error);
  if (response.headersSent) response.destroy();
  else response.writeHead(status, reason, { 'content-type': 'text/plain' }).end(body);
}

/** Many programs show only the reason, so that has the remedy too. */
export function refusalOf(error: unknown): { status: number; reason: string; body: string } {
  const body = `Sandpiper: ${messageOf(error)}\n`;
  if (!(error instanceof Denial) || error.outcome === 'failed')
    return { status: 502, reason: 'Bad Gateway', body };
  const remedy = error.allowWith ? ` (needs --allow ${error.allowWith})` : '';
  return { status: 403, reason: `Blocked by Sandpiper${remedy}`, body };
}

export function pairsOf({ rawHeaders }: IncomingMessage): [name: string, value: string][] {
  return rawHeaders.flatMap((name, at): [string, string][] =>
    at % 2 ? [] : [[name, rawHeaders[at + 1] ?? '']],
  );
}
