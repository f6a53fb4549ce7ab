// macOS has one loopback for all, and Seatbelt can only name its ports. A sandbox needs those of its own servers, so
// it is kept from the ones that are in use when it starts, and from other sandboxes' proxies.
import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { promisify } from 'node:util';
import { SandpiperError } from '../../../sandbox/errors';
import type { Reach } from './profile';

/** Below those that the system hands out. */
const PROXY_PORTS = Array.from({ length: 128 }, (_, index) => 31_280 + index);
/** A resolver would carry data out in its questions. */
const DNS = 53;

export interface LoopbackShare {
  proxyPort: number;
  closedPorts: Reach['closedPorts'];
  release: () => void;
}

export class Loopback {
  /** A proxy does not listen yet while its sandbox starts. */
  private readonly promised = new Set<number>();

  constructor(private readonly netstat: string) {}

  /** `open` are the ports of the user's servers that the sandbox may reach. */
  async share(open: readonly number[]): Promise<LoopbackShare> {
    const { stdout } = await promisify(execFile)(this.netstat, ['-an'], { env: {}, maxBuffer: 2 ** 26 });
    const tcp = portsIn(stdout, /^tcp\S* +\d+ +\d+ +\S+\.(\d+) +\S+ +LISTEN/gm);
    const udp = portsIn(stdout, /^udp\S* +\d+ +\d+ +\S+\.(\d+) +\*\.\*/gm);
    const free = PROXY_PORTS.filter((port) => !tcp.includes(port) && !this.promised.has(port));
    // By chance, since another user's service knows nothing of our promises.
    const proxyPort = free.length > 0 ? free[randomInt(free.length)] : undefined;
    if (!proxyPort)
      throw new SandpiperError(
        'unavailable',
        'No port is free for its proxy. Destroy another local sandbox.',
      );
    this.promised.add(proxyPort);
    const closed = (ports: number[]) =>
      [...new Set(ports)].filter((port) => port !== proxyPort && !open.includes(port));
    return {
      proxyPort,
      closedPorts: { tcp: closed([DNS, ...tcp, ...PROXY_PORTS]), udp: closed([DNS, ...udp]) },
      release: () => void this.promised.delete(proxyPort),
    };
  }
}

function portsIn(table: string, row: RegExp): number[] {
  return [...table.matchAll(row)].map(([, port]) => Number(port));
}
