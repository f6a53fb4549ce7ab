// Hosts and ports, as the network list and secrets spell them.
import ipaddr from 'ipaddr.js';
import { SandpiperError } from '../../sandbox/errors';

export interface Target {
  /** In lower case and punycode. An address is in its one usual spelling, without brackets. */
  host: string;
  port: number;
}

export const LOOPBACK = '127.0.0.1';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const WEB_PORTS = [80, 443];
const AUTHORITY = /^(?<host>\[[0-9a-f:.]+\]|[^\s:/@?#\\[\]*%]{1,253})(?::(?<port>\d{1,5}))?$/i;

/** Reads `host` or `host:port` as a URL would, so that `0x7f.1` is known for the address that it is. */
export function parseTarget(authority: string, defaultPort: number): Target | undefined {
  const { host: given, port: digits } = AUTHORITY.exec(authority)?.groups ?? {};
  const port = digits === undefined ? defaultPort : Number(digits);
  if (!given || !URL.canParse(`http://${given}`) || port < 1 || port > 65535) return undefined;
  const host = new URL(`http://${given}`).hostname.replace(/^\[|\]$|\.$/g, '');
  if (host === 'localhost') return { host: LOOPBACK, port };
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

export function isLoopback(address: string): boolean {
  return ipaddr.process(address).range() === 'loopback';
}

/** Not loopback, private, link-local, multicast, reserved, or a tunnel to any of those. */
export function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_IPV6));
}

export function authorityOf({ host, port }: Target): string {
  return `${bracketed(host)}:${port}`;
}

/** The list entry that allows just this target. */
export function entryFor(target: Target): string {
  return WEB_PORTS.includes(target.port) ? bracketed(target.host) : authorityOf(target);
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
    `${JSON.stringify(text)} cannot be on the network list. Give a preset such as npm, or a host, *.example.com or an address, with :PORT unless that is 80 or 443.`,
  );
}

export function isListed(entries: readonly string[], { host, port }: Target): boolean {
  return portsListed(entries, host).includes(port);
}

export function portsListed(entries: readonly string[], host: string): number[] {
  const matching = entries.map(splitEntry).filter(({ pattern }) => matches(pattern, host));
  return [...new Set(matching.flatMap(({ port }) => port ?? WEB_PORTS))];
}

/** As `isListed`, but an entry without a port stands for every port. */
export function coversHost(entry: string, target: Target): boolean {
  const { pattern, port = target.port } = splitEntry(entry);
  return port === target.port && matches(pattern, target.host);
}

function splitEntry(entry: string): { pattern: string; port?: number } {
  const [, pattern = entry, port] = /^(.*):(\d+)$/.exec(entry) ?? [];
  return { pattern, port: port === undefined ? undefined : Number(port) };
}

function matches(pattern: string, host: string): boolean {
  if (!pattern.startsWith('*.')) return pattern === bracketed(host);
  return !isAddress(host) && host.endsWith(pattern.slice(1));
}

function bracketed(host: string): string {
  return host.includes(':') ? `[${host}]` : host;
}
