import { hasCode, messageOf } from '../../../../sandbox/errors';
import type { Sandbox } from '../../../../sandbox/provider';
import { LOOPBACK } from '../../../contract/hosts';
import type { EgressPolicy } from '../outside/egress-policy';
import { NameServer } from './name-server';
import type { Proxy } from './proxy';
import { StandIns } from './stand-ins';

/** On the sandbox's own loopback. It never changes, because shells keep it in their environment across a pause. */
const PROXY_PORT = 3128;
const DNS_PORT = 53;

export type Listening = Required<Pick<Sandbox, 'listen'>> &
  Pick<Sandbox, 'answerDatagrams' | 'sharedLoopback'>;

/** The three ways in which a sandbox's programs come to the proxy: by its port, by a name, and by a listed port. */
export class Entrances {
  private readonly standIns: StandIns;
  private readonly loopbackPorts = new Map<number, AbortController>();

  constructor(
    private readonly sandbox: Listening,
    private readonly proxy: Proxy,
    private readonly policy: EgressPolicy,
    private readonly log: (line: string) => void,
  ) {
    this.standIns = new StandIns({
      listen: (...args) => sandbox.listen(...args),
      onConnection: (connection, target) => proxy.acceptFor(connection, target),
      log,
    });
  }

  get variables(): Record<string, string> {
    const proxy = `http://${LOOPBACK}:${this.proxyPort}`;
    const variables = { http_proxy: proxy, https_proxy: proxy, no_proxy: 'localhost,127.0.0.1,::1' };
    const upperCase = Object.entries(variables).map(([name, value]) => [name.toUpperCase(), value] as const);
    // A look-up waits while the user is asked.
    return { ...variables, ...Object.fromEntries(upperCase), RES_OPTIONS: 'timeout:25 attempts:1' };
  }

  async open(): Promise<void> {
    const proxying = this.sandbox.listen(this.proxyPort, (connection) => this.proxy.accept(connection));
    await Promise.all([proxying, this.sandbox.sharedLoopback ?? this.answerNames()]);
  }

  /** Programs never use a proxy for loopback, so a listed service of the user's appears at the same address inside. */
  async offerLoopback(ports: number[]): Promise<void> {
    for (const [port, stop] of this.loopbackPorts) {
      if (!ports.includes(port) && this.loopbackPorts.delete(port)) stop.abort();
    }
    await Promise.all(ports.filter((port) => !this.loopbackPorts.has(port)).map((port) => this.offer(port)));
  }

  dispose(): void {
    this.standIns.dispose();
    this.proxy.dispose();
  }

  private get proxyPort(): number {
    return this.sandbox.sharedLoopback?.proxyPort ?? PROXY_PORT;
  }

  private async answerNames(): Promise<void> {
    const names = new NameServer(async (host) => {
      const ports = await this.policy.portsOf(host);
      return ports.length > 0 ? this.standIns.addressOf(host, ports) : undefined;
    });
    await this.sandbox
      .answerDatagrams?.(DNS_PORT, (query) => names.answer(query))
      .catch((error: unknown) => {
        const reason = hasCode(error, 'unsupported') ? 'Its agent is too old.' : messageOf(error);
        this.log(
          `Network: only programs that use http_proxy reach a host by name. ${reason} A new sandbox may do better.`,
        );
      });
  }

  private async offer(port: number): Promise<void> {
    const stop = new AbortController();
    this.loopbackPorts.set(port, stop);
    const onlyByProxy = `Network: ${LOOPBACK}:${port} is offered only through the proxy.`;
    // A listener at the service's own address would relay to itself.
    if (this.sandbox.sharedLoopback)
      return this.log(`${onlyByProxy} To connect directly, name its port in the option hostPorts.`);
    try {
      const target = { host: LOOPBACK, port };
      await this.sandbox.listen(port, (connection) => this.proxy.acceptFor(connection, target), stop);
    } catch (error) {
      if (this.loopbackPorts.get(port) === stop) this.loopbackPorts.delete(port);
      this.log(`${onlyByProxy} ${messageOf(error)}`);
    }
  }
}
