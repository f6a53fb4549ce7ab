import { METHODS } from 'node:http';
import type { Duplex } from 'node:stream';
import { type SecureContext, TLSSocket } from 'node:tls';
import { entryFor, parseTarget, type Target } from '../../../contract/hosts';
import { splice } from '../../../contract/splice';
import type { SandboxSecrets } from '../../secrets';
import { Denial } from '../outside/denial';
import type { EgressPolicy, Upstream } from '../outside/egress-policy';
import { Route } from '../outside/route';
import { refusalOf } from './forward';
import { type Eavesdrop, HttpRelay } from './http-relay';

const TLS_HANDSHAKE = 0x16;
const REQUEST_LINE = new RegExp(`^(${METHODS.join('|')}) `);

export interface ProxyUses {
  policy: EgressPolicy;
  secrets: Pick<SandboxSecrets, 'covers' | 'substitutionFor' | 'certificateFor'>;
  trusted: () => SecureContext;
  onTraffic: () => void;
  eavesdrop: Eavesdrop;
}

/** Carries a sandbox's connections out. It listens nowhere: it is handed each one. */
export class Proxy {
  private readonly http: HttpRelay;
  private readonly connections = new Set<Duplex>();

  constructor(private readonly uses: ProxyUses) {
    this.http = new HttpRelay({ ...uses, onTunnel: (connection, to) => void this.tunnel(connection, to) });
  }

  /** For a connection to the proxy, which says where it wants to go. */
  accept(connection: Duplex): void {
    this.http.accept(this.track(connection));
  }

  /** For a connection that was made to the target's own name or address. A refusal just closes it. */
  acceptFor(connection: Duplex, target: Target): void {
    this.track(connection);
    this.connect(target).then(
      (upstream) => this.carry(connection, target, upstream),
      () => connection.destroy(),
    );
  }

  dispose(): void {
    for (const connection of this.connections) connection.destroy();
    this.uses.policy.cutAll();
  }

  private track<T extends Duplex>(connection: T): T {
    this.connections.add(connection);
    return connection
      .on('error', () => connection.destroy())
      .on('close', () => this.connections.delete(connection));
  }

  private connect(target: Target): Promise<Upstream> {
    return this.uses.policy.connect(target, target.port === 80);
  }

  private async tunnel(connection: Duplex, authority: string): Promise<void> {
    try {
      const target = parseTarget(authority, 443);
      if (!target) throw new Denial('refused', 'CONNECT needs a host and a port.');
      const upstream = await this.connect(target);
      connection.write('HTTP/1.1 200 Connection established\r\n\r\n');
      await this.carry(connection, target, upstream);
    } catch (error) {
      const { status, reason, body } = refusalOf(error);
      connection.end(`HTTP/1.1 ${status} ${reason}\r\nConnection: close\r\n\r\n${body}`).resume();
    }
  }

  /** Bytes pass unread, unless a secret or the user's proxy needs the requests in them. Never rejects. */
  private async carry(connection: Duplex, target: Target, upstream: Upstream): Promise<void> {
    const { policy, secrets, onTraffic } = this.uses;
    const start = secrets.covers(target) ? await firstBytes(connection, upstream.socket) : undefined;
    if (connection.destroyed) return void upstream.socket.destroy();
    if (upstream.proxy || REQUEST_LINE.test(start?.toString('latin1', 0, 16) ?? ''))
      return this.http.accept(connection, new Route(target, upstream, policy));
    if (start?.[0] !== TLS_HANDSHAKE) {
      const hear = this.uses.eavesdrop(entryFor(target));
      if (hear) connection.on('data', hear);
      return splice(connection, upstream.socket, onTraffic);
    }
    await this.openTls(connection, target, upstream).catch((error: unknown) => {
      policy.deny(target, error);
      for (const side of [connection, upstream.socket]) side.destroy();
    });
  }

  private async openTls(connection: Duplex, target: Target, upstream: Upstream): Promise<void> {
    const { policy, secrets, trusted } = this.uses;
    const secureContext = await secrets.certificateFor(target.host);
    const verification = { name: target.host, trusted: trusted() };
    if (connection.destroyed) return void upstream.socket.destroy();
    const secure = new TLSSocket(connection, {
      isServer: true,
      secureContext,
      ALPNProtocols: ['http/1.1'],
      SNICallback(name, done) {
        if (parseTarget(name, target.port)?.host !== target.host) {
          const message = `A connection to ${entryFor(target)} was closed: its TLS names another host.`;
          return done(policy.deny(target, new Denial('refused', message)));
        }
        verification.name = name;
        done(null, secureContext);
      },
    });
    // A socket that no TLS server made keeps its handshake's errors to itself.
    secure.on('_tlsError', () => secure.destroy());
    this.http.accept(this.track(secure), new Route(target, upstream, policy, verification));
  }
}

/** What the client sends first, which is left to be read again. Undefined if the server speaks first, or either ends. */
function firstBytes(client: Duplex, server: Duplex): Promise<Buffer | undefined> {
  return new Promise((resolve) => {
    const look = () => {
      const bytes = client.read() as Buffer | null;
      if (bytes) client.unshift(bytes);
      const isOver = [client, server].some((side) => side.destroyed || side.readableEnded);
      if (!bytes && !isOver && server.read(0) === null && server.readableLength === 0) return;
      for (const side of [client, server]) side.off('readable', look).off('end', look).off('close', look);
      resolve(bytes ?? undefined);
    };
    for (const side of [client, server]) side.on('readable', look).on('end', look).on('close', look);
    look();
  });
}
