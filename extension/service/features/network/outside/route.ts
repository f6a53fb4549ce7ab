import { once } from 'node:events';
import { Agent } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls, type SecureContext } from 'node:tls';
import { messageOf } from '../../../../sandbox/errors';
import { entryFor, isAddress, isLoopback, type Target } from '../../../contract/hosts';
import { Denial } from './denial';
import type { EgressPolicy, Upstream } from './egress-policy';
import type { UpstreamProxy } from './upstream-proxy';

const IDLE_MS = 30_000;
const HANDSHAKE_MS = 30_000;

export interface Verification {
  /** What the server's certificate must name. */
  name: string;
  trusted: SecureContext;
}

/** The way of one client's HTTP requests to one target. It keeps a connection open between them. */
export class Route extends Agent {
  readonly proxy: UpstreamProxy | undefined;
  /** Nobody on the way can read what is sent. */
  readonly isPrivate: boolean;
  private unused: Upstream | undefined;

  constructor(
    readonly target: Target,
    first: Upstream,
    private readonly policy: EgressPolicy,
    private readonly tls?: Verification,
  ) {
    super({ keepAlive: true, timeout: IDLE_MS });
    this.unused = first;
    this.proxy = first.proxy;
    this.isPrivate = this.keepsPrivate(first);
  }

  override createConnection(
    _options: unknown,
    done: (error: Error | null, socket?: Duplex) => void,
  ): undefined {
    this.connect().then((socket) => done(null, socket), done);
  }

  override destroy(): void {
    this.unused?.socket.destroy();
    super.destroy();
  }

  private async connect(): Promise<Socket> {
    const { unused, target, tls, policy } = this;
    this.unused = undefined;
    const upstream = unused?.socket.readyState === 'open' ? unused : await policy.connect(target, !tls);
    if (upstream !== unused) unused?.socket.destroy();
    // A server that ends an idle connection must take it out of the pool.
    const socket = Object.assign(upstream.socket, { allowHalfOpen: false });
    try {
      if (this.isPrivate && !this.keepsPrivate(upstream)) throw new Error('Its address has changed.');
      return tls ? await this.verified(socket, tls) : socket;
    } catch (error) {
      socket.destroy();
      throw policy.deny(target, error);
    }
  }

  private async verified(plain: Socket, { name, trusted }: Verification): Promise<Socket> {
    const socket = connectTls({
      socket: plain,
      host: name,
      servername: isAddress(name) ? undefined : name,
      secureContext: trusted,
      rejectUnauthorized: true,
      ALPNProtocols: ['http/1.1'],
    }).on('error', () => undefined);
    try {
      await once(socket, 'secureConnect', { signal: AbortSignal.timeout(HANDSHAKE_MS) });
      return socket;
    } catch (error) {
      const reason = `${entryFor(this.target)} could not be verified, so it was sent nothing (${messageOf(error)}).`;
      throw new Denial(
        'refused',
        `${reason} If its authority is your own, name that in NODE_EXTRA_CA_CERTS.`,
      );
    }
  }

  private keepsPrivate({ address }: Upstream): boolean {
    return this.tls !== undefined || (address !== undefined && isLoopback(address));
  }
}
