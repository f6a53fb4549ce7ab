import { createHash } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { entryFor, type Target } from '../../../contract/hosts';

/** While it listens on a port, no server inside can listen there on every address. So it soon lets go. */
const IDLE_MS = 120_000;
/** Each port takes two of the agent's channels. */
const MOST_HOSTS = 16;
/** Listened on even if they are not allowed, so that ssh and https get a prompt, and leave a trace. */
const ASKED_ABOUT = [22, 443];

interface StandIn {
  address: string;
  /** Whether each could be listened on. */
  ports: Map<number, Promise<boolean>>;
  stop: AbortController;
  idle: NodeJS.Timeout;
}

export interface StandInUses {
  listen: (
    port: number,
    accept: (connection: Duplex) => void,
    at: { address: string; signal: AbortSignal },
  ) => Promise<void>;
  onConnection: (connection: Duplex, target: Target) => void;
  log: (line: string) => void;
}

/** Addresses on the sandbox's loopback, each of which stands for one host outside. */
export class StandIns {
  /** The one that was used last comes last. */
  private readonly byHost = new Map<string, StandIn>();

  constructor(private readonly uses: StandInUses) {}

  /** Undefined if none of the ports can be listened on. */
  async addressOf(host: string, ports: number[]): Promise<string | undefined> {
    const standIn = this.byHost.get(host) ?? this.add(host);
    this.touch(host);
    const listening = [...ports, ...ASKED_ABOUT].map((port) => this.listen(standIn, { host, port }));
    const works = await Promise.all(listening);
    for (const port of ports.filter((_, index) => !works[index])) {
      this.uses.log(
        `Network: ${entryFor({ host, port })} is offered only through the proxy, while port ${port} is in use inside.`,
      );
    }
    return works.slice(0, ports.length).includes(true) ? standIn.address : undefined;
  }

  dispose(): void {
    for (const host of this.byHost.keys()) this.remove(host);
  }

  private listen({ address, ports, stop }: StandIn, target: Target): Promise<boolean> {
    const accept = (connection: Duplex) => {
      this.touch(target.host);
      this.uses.onConnection(connection, target);
    };
    const listening =
      ports.get(target.port) ??
      this.uses.listen(target.port, accept, { address, signal: stop.signal }).then(
        () => true,
        () => !ports.delete(target.port),
      );
    ports.set(target.port, listening);
    return listening;
  }

  private add(host: string): StandIn {
    const [oldest = ''] = this.byHost.keys();
    if (this.byHost.size >= MOST_HOSTS) this.remove(oldest);
    const taken = [...this.byHost.values()].map(({ address }) => address);
    let address = addressFor(host);
    while (taken.includes(address)) address = addressFor(address);
    const idle = setTimeout(() => this.remove(host), IDLE_MS).unref();
    const standIn = { address, ports: new Map(), stop: new AbortController(), idle };
    this.byHost.set(host, standIn);
    return standIn;
  }

  private touch(host: string): void {
    const standIn = this.byHost.get(host);
    if (!standIn) return;
    this.byHost.delete(host);
    this.byHost.set(host, standIn);
    standIn.idle.refresh();
  }

  private remove(host: string): void {
    const standIn = this.byHost.get(host);
    this.byHost.delete(host);
    clearTimeout(standIn?.idle);
    standIn?.stop.abort();
  }
}

/** In 127.64.0.0/10. It is the same each time, because programs remember it, as ssh does in known_hosts. */
function addressFor(host: string): string {
  const [a = 0, b = 0, c = 0] = createHash('sha256').update(host).digest();
  return `127.${64 + (a % 64)}.${b}.${1 + (c % 254)}`;
}
