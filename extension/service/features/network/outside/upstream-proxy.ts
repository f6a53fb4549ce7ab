// The user's own proxy, as curl finds it.
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectTls, type SecureContext } from 'node:tls';
import ipaddr from 'ipaddr.js';
import { SocksClient } from 'socks';
import { messageOf } from '../../../../sandbox/errors';
import type { Environment } from '../../../../sandbox/provider';
import { authorityOf, isAddress, isPublic, type Target } from '../../../contract/hosts';
import type { Dialer } from './dialer';

const DEFAULT_PORTS: Record<string, number> = {
  'http:': 80,
  'https:': 443,
  'socks5:': 1080,
  'socks5h:': 1080,
};
const ANSWER_MS = 30_000;

export class UpstreamProxy {
  private constructor(private readonly url: URL) {}

  /** Undefined if the target is to be reached directly. */
  static for(target: Target, isPlainHttp: boolean, environment: Environment): UpstreamProxy | undefined {
    const variable = (name: string) => environment[name] ?? environment[name.toUpperCase()];
    const given =
      environment.SANDPIPER_PROXY ??
      variable(isPlainHttp ? 'http_proxy' : 'https_proxy') ??
      variable('all_proxy');
    const isNear = isAddress(target.host) && !isPublic(target.host);
    const exceptions = (variable('no_proxy') ?? '').toLowerCase().split(/[\s,]+/);
    if (!given || isNear || exceptions.some((exception) => covers(exception, target))) return undefined;
    const address = given.includes('://') ? given : `http://${given}`;
    if (URL.canParse(address) && new URL(address).protocol in DEFAULT_PORTS)
      return new UpstreamProxy(new URL(address));
    throw new Error('Your proxy is not an http:, https: or socks5: address. Check https_proxy.');
  }

  /** An HTTP proxy takes plain requests whole, and often refuses a tunnel to port 80. */
  get speaksHttp(): boolean {
    return this.url.protocol.startsWith('http');
  }

  get headers(): Record<string, string> {
    const { username, password } = this.url;
    const login = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
    return username ? { 'Proxy-Authorization': `Basic ${login}` } : {};
  }

  /** To the proxy itself or, with a target, through it. */
  async connect(dialer: Dialer, trusted: () => SecureContext, target?: Target): Promise<Socket> {
    const host = this.url.hostname.replace(/^\[|\]$/g, '');
    let socket: Socket | undefined;
    try {
      socket = await dialer.connect(host, Number(this.url.port || DEFAULT_PORTS[this.url.protocol]));
      if (this.url.protocol === 'https:') {
        const servername = isAddress(host) ? undefined : host;
        socket = connectTls({ socket, host, servername, secureContext: trusted(), rejectUnauthorized: true });
        await once(socket, 'secureConnect', { signal: AbortSignal.timeout(ANSWER_MS) });
      }
      if (target) await (this.speaksHttp ? this.tunnel(socket, target) : this.socks(socket, target));
      return socket;
    } catch (cause) {
      socket?.destroy();
      const remedy = 'If the host needs no proxy, name it in no_proxy, and run "sandpiper service stop".';
      throw new Error(`Your proxy ${this.url.host} failed (${messageOf(cause)}). ${remedy}`, { cause });
    }
  }

  private async tunnel(socket: Socket, target: Target): Promise<void> {
    const path = authorityOf(target);
    const headers = { Host: path, ...this.headers };
    const asking = request({ createConnection: () => socket, method: 'CONNECT', path, headers }).end();
    const signal = AbortSignal.timeout(ANSWER_MS);
    const [answer, , head] = (await once(asking, 'connect', { signal })) as [IncomingMessage, Socket, Buffer];
    if (answer.statusCode !== 200) throw new Error(`it answered ${answer.statusCode}`);
    socket.unshift(head);
  }

  private async socks(socket: Socket, destination: Target): Promise<void> {
    const { hostname: host, username, password } = this.url;
    const login = { userId: unescape(username), password: unescape(password) };
    const proxy = { host, port: 1080, type: 5, ...login } as const;
    await SocksClient.createConnection({ command: 'connect', proxy, destination, existing_socket: socket });
  }
}

/** An item of no_proxy: `*`, a domain or an address with an optional port, or a range of addresses. */
function covers(exception: string, { host, port }: Target): boolean {
  if (ipaddr.isValidCIDR(exception) && isAddress(host)) {
    const [address, range] = [ipaddr.parse(host), ipaddr.parseCIDR(exception)];
    return address.kind() === range[0].kind() && address.match(range);
  }
  const domain = exception.replace(/^\*?\./, '').replace(new RegExp(`:${port}$`), '');
  return exception === '*' || `.${host}`.endsWith(`.${domain}`);
}
