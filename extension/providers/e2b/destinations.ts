import { isIP } from 'node:net';

const ENTRY = /^(?:\[(?<bracketed>.+)\]|(?<plain>[^:]+))(?::(?<port>\d+))?$/;
const WEB_PORTS = ['80', '443'];
/** E2B refuses a whole list that holds one of these. */
const UNSPECIFIED = /^[0.:]+$/;

/**
 * E2B's rules know no ports: it matches names on the web's ports only, and addresses on all. A name that is listed
 * for another port is left out, since it would open those two and not the one that was meant.
 */
export function destinations(entries: readonly string[]): string[] {
  const hosts = entries.flatMap((entry) => {
    const { bracketed, plain, port } = ENTRY.exec(entry)?.groups ?? {};
    const host = bracketed ?? plain ?? entry;
    if (UNSPECIFIED.test(host)) return [];
    return isIP(host) || !port || WEB_PORTS.includes(port) ? [host] : [];
  });
  return [...new Set(hosts)];
}
