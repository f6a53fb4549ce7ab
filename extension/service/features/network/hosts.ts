import ipaddr from 'ipaddr.js';
import { SandpiperError } from '../../../sandbox/errors';

export interface Target {
  /** In lower case and punycode. An address is in its one usual spelling, without brackets. */
  host: string;
  port: number;
}

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const WEB_PORTS = [80, 443];
const AUTHORITY = /^(?<host>\[[0-9a-f:.]+\]|[^\s:/@?#\\[\]*%]{1,253})(?::(?<port>\d{1,5}))?$/i;

/** Reads `host` or `host:port` as a URL would, so that `0x7f.1` is known for the address that it is. */
export function parseTarget(authority: string, defaultPort: number): Target | undefined {
  const { host: given, port: digits } = AUTHORITY.exec(authority)?.groups ?? {};
  const port = digits === undefined ? defaultPort : Number(digits);
  if (!given || !URL.canParse(`http://${given}`) || port < 1 || port > 65535) return undefined;
  const host = new URL(`http://${given}`).hostname.replace(/^\[|\]$|\.$/g, '');
  if (ipaddr.isValid(host)) return { host: plainAddress(host), port };
  return /^[\w-]+(\.[\w-]+)*$/.test(host) ? { host, port } : undefined;
}

/** An IPv4 address that is dressed as IPv6 comes back as itself. */
export function plainAddress(address: string): string {
  return ipaddr.process(address).toString();
}

export function isAddress(host: string): boolean {
  return ipaddr.isValid(host);
}

/** Not loopback, private, link-local, multicast, reserved, or a tunnel to any of those. */
export function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_IPV6));
}

/** The list entry that allows just this target. */
export function entryFor({ host, port }: Target): string {
  const spelled = host.includes(':') ? `[${host}]` : host;
  return WEB_PORTS.includes(port) ? spelled : `${spelled}:${port}`;
}

/** An entry as people type it, a pasted URL too, in its stored spelling. */
export function parseEntry(text: string): string {
  const authority = text.trim().replace(/^https?:\/\/([^/]*)\/?$/i, '$1');
  const wildcard = authority.startsWith('*.') ? '*.' : '';
  const target = parseTarget(authority.slice(wildcard.length), 443);
  if (target && !(wildcard && (isAddress(target.host) || !target.host.includes('.'))))
    return wildcard + entryFor(target);
  throw new SandpiperError(
    'usage',
    `${JSON.stringify(text)} cannot be on the network list. Give a host, *.example.com or an address, with :PORT unless that is 80 or 443.`,
  );
}

export function isListed(entries: Iterable<string>, target: Target): boolean {
  const own = entryFor(target);
  for (const entry of entries) {
    if (entry === own || (entry.startsWith('*.') && !isAddress(target.host) && own.endsWith(entry.slice(1))))
      return true;
  }
  return false;
}

/** The entries that name one port of this computer's loopback. */
export function loopbackTargets(entries: readonly string[]): Target[] {
  return entries.flatMap((entry) => {
    const port = /^127\.0\.0\.1:(\d+)$/.exec(entry)?.[1];
    return port ? [{ host: '127.0.0.1', port: Number(port) }] : [];
  });
}
