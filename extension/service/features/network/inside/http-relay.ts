import { createServer, type IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { messageOf } from '../../../../sandbox/errors';
import { authorityOf, entryFor, parseTarget, type Target } from '../../../contract/hosts';
import type { SandboxSecrets } from '../../secrets';
import { Denial } from '../outside/denial';
import type { EgressPolicy } from '../outside/egress-policy';
import { Route } from '../outside/route';
import { forward, pairsOf, refuse } from './forward';

interface Client {
  /** Set where the connection was made to one target, and not to the proxy. */
  only?: Route;
  routes: Map<string, Promise<Route>>;
}

/** Gives what is to hear the bytes of one connection or request to a host, if anything is. */
export type Eavesdrop = (host: string) => ((sent: Uint8Array) => void) | undefined;

export interface RelayUses {
  policy: EgressPolicy;
  secrets: Pick<SandboxSecrets, 'covers' | 'substitutionFor'>;
  onTraffic: () => void;
  eavesdrop: Eavesdrop;
  /** Takes over a connection to the proxy that has sent CONNECT. */
  onTunnel: (connection: Duplex, authority: string) => void;
}

/** Reads HTTP requests from the connections that it is handed, and finds each its way out. */
export class HttpRelay {
  private readonly server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: 2 ** 17 });
  private readonly clients = new WeakMap<Duplex, Client>();

  constructor(private readonly uses: RelayUses) {
    this.server.on('request', (incoming, response) => void this.relay(incoming, response));
    this.server.on('upgrade', (incoming, connection, head) => this.upgrade(incoming, connection, head));
    this.server.on('connect', ({ url = '' }, connection, head) => {
      connection.unshift(head);
      if (this.clients.get(connection)?.only) connection.destroy();
      else uses.onTunnel(connection, url);
    });
  }

  /** Without a route, it is a connection to the proxy, whose requests name their targets. */
  accept(connection: Duplex, only?: Route): void {
    const routes = new Map<string, Promise<Route>>();
    this.clients.set(connection, { only, routes });
    connection.once('close', () => {
      only?.destroy();
      for (const route of routes.values()) route.then((open) => open.destroy()).catch(() => undefined);
    });
    this.read(connection);
  }

  private read(connection: Duplex): void {
    this.server.emit('connection', connection);
    connection.resume();
  }

  private upgrade(incoming: IncomingMessage, connection: Duplex, head: Buffer): void {
    connection.unshift(head);
    if (incoming.headers.upgrade?.toLowerCase() === 'websocket') {
      const response = Object.assign(new ServerResponse(incoming), { shouldKeepAlive: false });
      response.on('finish', () => connection.end().resume()).assignSocket(connection as Socket);
      return void this.relay(incoming, response, connection);
    }
    // Any other, such as the h2c that Java offers, is declined by reading the request again without the offer.
    const lines = pairsOf(incoming).filter(([name]) => !/^(upgrade|http2-settings)$/i.test(name));
    const headers = lines.map(([name, value]) => `${name}: ${value}\r\n`).join('');
    connection.unshift(
      Buffer.from(`${incoming.method} ${incoming.url} HTTP/1.1\r\n${headers}\r\n`, 'latin1'),
    );
    this.read(connection);
  }

  private async relay(
    incoming: IncomingMessage,
    response: ServerResponse,
    upgrading?: Duplex,
  ): Promise<void> {
    const { url = '', headers, socket } = incoming;
    const [, named, rest = url] = /^(?:https?|ws):\/\/([^/?#]*)(.*)$/i.exec(url) ?? [];
    const meant = this.clients.get(socket)?.only?.target ?? parseTarget(named ?? '', 80);
    const hear = meant && this.uses.eavesdrop(entryFor(meant));
    hear?.(Buffer.from([url, ...incoming.rawHeaders].join(' ')));
    try {
      const route = await this.routeFor(socket, /^https:/i.test(url) ? undefined : named);
      const { target } = route;
      const claimed = pairsOf(incoming).flatMap(([name, value]) => (/^host$/i.test(name) ? [value] : []));
      const substitution = this.substitutionFor(incoming, route, [named ?? [], claimed].flat());
      const authority = [named, headers.host].find((given) => given && isNameOf(target, given));
      const path = rest.startsWith('/') ? rest : `/${rest}`;
      const request = { incoming, response, route, path, substitution, upgrading };
      if (socket.destroyed) return;
      forward({ ...request, authority: authority ?? authorityOf(target), onTraffic: this.uses.onTraffic });
    } catch (error) {
      refuse(response, error);
    }
    // Not sooner, since this makes the body flow. That of a refused request is heard too.
    if (hear) incoming.on('data', hear);
  }

  private async routeFor(connection: Duplex, authority = ''): Promise<Route> {
    const { policy } = this.uses;
    const { only, routes } = this.clients.get(connection) as Client;
    if (only) return only;
    const target = parseTarget(authority, 80);
    if (!target) throw new Denial('refused', 'Only http:// addresses and CONNECT can pass this proxy.');
    const key = authorityOf(target);
    const route =
      routes.get(key) ?? policy.connect(target, true).then((first) => new Route(target, first, policy));
    routes.set(key, route);
    route.catch(() => routes.delete(key));
    return route;
  }

  /** What it throws, now or for a header, is noted as a refusal. */
  private substitutionFor({ method }: IncomingMessage, { target, isPrivate }: Route, names: string[]) {
    const { secrets, policy } = this.uses;
    const refusal = (reason: string) =>
      policy.deny(target, new Denial('refused', `A request to ${entryFor(target)} was not sent. ${reason}`));
    if (secrets.covers(target)) {
      if (!names.every((name) => isNameOf(target, name))) throw refusal('It names another host.');
      if (method === 'TRACE') throw refusal('TRACE would echo a secret.');
    }
    const { reveal, conceal } = secrets.substitutionFor(target, isPrivate);
    return {
      conceal,
      reveal(header: string) {
        try {
          return reveal(header);
        } catch (error) {
          throw refusal(messageOf(error));
        }
      },
    };
  }
}

function isNameOf({ host, port }: Target, authority: string): boolean {
  const named = parseTarget(authority, port);
  return named?.host === host && named.port === port;
}
