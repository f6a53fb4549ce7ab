import type { Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import type { SecureContext } from 'node:tls';
import type { NetworkAttempt } from '../../../../client/model';
import { messageOf } from '../../../../sandbox/errors';
import type { Environment } from '../../../../sandbox/provider';
import { within } from '../../../../sandbox/waiting';
import { entryFor, isAddress, isPublic, plainAddress, type Target } from '../../../contract/hosts';
import type { NetworkList } from '../list/network-list';
import type { Permissions } from '../list/permissions';
import { Denial } from './denial';
import type { Dialer } from './dialer';
import { UpstreamProxy } from './upstream-proxy';

/** A client may send requests without waiting for answers, and each would hold a socket of ours. */
const MOST_OPEN = 256;
/** Behind a proxy, this computer's own resolver may never answer. */
const LOOKUP_BEHIND_PROXY_MS = 2000;

export interface Upstream {
  socket: Socket;
  /** The address that was checked and connected to. Missing if the user's proxy chose it. */
  address?: string;
  /** Set if the socket leads to that proxy itself, which takes whole HTTP requests. */
  proxy?: UpstreamProxy;
}

export interface EgressUses {
  /** The sandbox's name. */
  name: string;
  list: Pick<NetworkList, 'permissions' | 'request'>;
  dialer: Dialer;
  environment: () => Environment;
  /** The authorities that this computer's tools trust. */
  trusted: () => SecureContext;
  note: (attempt: Omit<NetworkAttempt, 'time'>, socket?: Socket) => void;
}

/** Decides on each connection of one sandbox, and makes those that are allowed. */
export class EgressPolicy {
  private readonly open = new Map<Upstream, Target>();
  private opening = 0;

  constructor(private readonly uses: EgressUses) {}

  /** Throws a `Denial`. */
  async connect(target: Target, isPlainHttp: boolean): Promise<Upstream> {
    this.opening++;
    try {
      if (this.open.size + this.opening > MOST_OPEN)
        throw new Error(`More than ${MOST_OPEN} connections are open.`);
      await this.permit(target);
      const upstream = await this.reach(target, isPlainHttp);
      const { socket } = upstream;
      this.open.set(upstream, target);
      socket.on('error', () => socket.destroy()).once('close', () => this.open.delete(upstream));
      this.uses.note({ target: entryFor(target), outcome: 'allowed' }, socket);
      // The list may have shrunk meanwhile.
      if (!mayGoOn(await this.uses.list.permissions, target, upstream)) socket.destroy();
      return upstream;
    } catch (error) {
      throw this.deny(target, error);
    } finally {
      this.opening--;
    }
  }

  /** The ports on which a name may be reached. With none, that is a refusal. Nothing is looked up. */
  async portsOf(host: string): Promise<number[]> {
    const { list } = this.uses;
    const usual = { host, port: 443 };
    const listed = async () => (await list.permissions).portsOf(host);
    if ((await listed()).length === 0)
      await this.permit(usual).catch((error) => this.deny(usual, error, { byName: true }));
    return listed();
  }

  /** Notes what kept a connection or a request from its target, and returns that. */
  deny(target: Target, error: unknown, more?: Pick<NetworkAttempt, 'byName'>): Denial {
    const entry = entryFor(target);
    const denial = error instanceof Denial ? error : new Denial('failed', `${entry}: ${messageOf(error)}`);
    const { outcome, message: detail, allowWith } = denial;
    this.uses.note({ target: entry, outcome, detail, ...(allowWith && { allowWith }), ...more });
    return denial;
  }

  /** Ends the connections that are no longer allowed. */
  cutRevoked(permissions: Permissions): void {
    for (const [upstream, target] of this.open)
      if (!mayGoOn(permissions, target, upstream)) upstream.socket.destroy();
  }

  cutAll(): void {
    for (const { socket } of this.open.keys()) socket.destroy();
  }

  /** A look-up carries a name of the sandbox's choosing to the outside, so this comes before it. */
  private async permit(target: Target): Promise<void> {
    const { list } = this.uses;
    // No prompt can grant such an address.
    if (isAddress(target.host) && !mayUse(await list.permissions, target, target.host))
      throw this.tooNear(target, target.host);
    const permissions = await list.request(target);
    if (permissions.allows(target)) return;
    const entry = permissions.entryToOffer(target);
    const message = `${entryFor(target)} is not on this sandbox's network list. ${this.remedy(entry)}`;
    throw new Denial('blocked', message, entry);
  }

  private async reach(target: Target, isPlainHttp: boolean): Promise<Upstream> {
    const { dialer, environment, trusted, list } = this.uses;
    const proxy = UpstreamProxy.for(target, isPlainHttp, environment());
    const lookup = isAddress(target.host) ? Promise.resolve([target.host]) : dialer.resolve(target.host);
    const found = await (proxy ? within(LOOKUP_BEHIND_PROXY_MS, lookup, '').catch(() => []) : lookup);
    const [permissions, addresses] = [await list.permissions, found.map(plainAddress)];
    const usable = addresses.filter((address) => mayUse(permissions, target, address));
    if (addresses[0] && usable.length === 0) throw this.tooNear(target, addresses[0]);
    if (!proxy) return this.connectToAny(usable, target.port);
    if (isPlainHttp && proxy.speaksHttp) return { socket: await proxy.connect(dialer, trusted), proxy };
    return { socket: await proxy.connect(dialer, trusted, target) };
  }

  /** To the addresses that were checked: the name is not looked up again. */
  private async connectToAny([address, ...others]: string[], port: number): Promise<Upstream> {
    if (!address) throw new Error('It has no address.');
    try {
      return { socket: await this.uses.dialer.connect(address, port), address };
    } catch (error) {
      if (others.length === 0) throw error;
      return this.connectToAny(others, port);
    }
  }

  private tooNear(target: Target, address: string): Denial {
    const entry = entryFor({ host: address, port: target.port });
    const reason = `${entryFor(target)} is on this computer or its private network, and is not listed by address.`;
    return new Denial('refused', `${reason} ${this.remedy(entry)}`, entry);
  }

  private remedy(entry: string): string {
    return `To allow it, run this outside the sandbox: sandpiper network ${this.uses.name} --allow ${entry}`;
  }
}

function mayGoOn(permissions: Permissions, target: Target, { address }: Upstream): boolean {
  return permissions.allows(target) && (address === undefined || mayUse(permissions, target, address));
}

function mayUse(permissions: Permissions, target: Target, address: string): boolean {
  return (
    permissions.allows({ host: address, port: target.port }) ||
    permissions.isMirror(target) ||
    isExternal(address)
  );
}

/** This computer's own public address reaches the same services as loopback. */
function isExternal(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  return isPublic(address) && !own.some((one) => plainAddress(one.address) === address);
}
