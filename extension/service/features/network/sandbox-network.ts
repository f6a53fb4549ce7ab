import type { NetworkAnswer, NetworkAttempt } from '../../../client/model';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import type { Dialer } from './dialer';
import { EgressPolicy } from './egress-policy';
import type { Grants } from './grants';
import { entryFor, loopbackTargets, parseEntry } from './hosts';
import { HttpProxy } from './proxy';

/** On the sandbox's own loopback. It never changes, because shells keep it in their environment across a pause. */
const PROXY_PORT = 3128;
const KEPT_ATTEMPTS = 200;

function proxyPortOf({ sandbox }: SandboxSession): number {
  return sandbox.sharedLoopback?.proxyPort ?? PROXY_PORT;
}

function proxyVariables(port: number): Record<string, string> {
  const proxy = `http://127.0.0.1:${port}`;
  const variables = { http_proxy: proxy, https_proxy: proxy, no_proxy: 'localhost,127.0.0.1,::1' };
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => [
      [name, value],
      [name.toUpperCase(), value],
    ]),
  );
}

type Sandbox = Pick<
  SandboxContext,
  'name' | 'ref' | 'provider' | 'record' | 'update' | 'session' | 'touch' | 'log' | 'attempt'
>;

interface Uses {
  grants: Grants;
  dialer: Dialer;
  ask: (sandbox: string, host: string) => Promise<NetworkAnswer | undefined>;
}

/** One sandbox's network list, and whatever enforces it: our proxy, or its provider. */
export class SandboxNetwork implements SandboxPart {
  attempts: NetworkAttempt[] = [];
  private serving?: {
    policy: EgressPolicy;
    proxy: HttpProxy;
    session: SandboxSession;
    loopbackPorts: Set<number>;
  };

  constructor(
    private readonly sandbox: Sandbox,
    private readonly uses: Uses,
  ) {}

  /** For each terminal and command. */
  get variables(): Record<string, string> {
    return this.serving ? proxyVariables(proxyPortOf(this.serving.session)) : {};
  }

  async listed(): Promise<string[]> {
    const { record } = this.sandbox;
    const granted = record.sync ? await this.uses.grants.of(record.sync.folder) : [];
    return [...new Set([...record.allowedHosts, ...granted])];
  }

  blockedSince(time: number): string[] {
    const recent = this.attempts.filter((attempt) => attempt.outcome === 'blocked' && attempt.time >= time);
    return [...new Set(recent.map(({ target }) => target))].slice(0, 10);
  }

  async attach(session: SandboxSession): Promise<Disposable> {
    await this.sandbox.attempt('set up its network', () => this.serve(session));
    return {
      dispose: () => {
        this.serving?.proxy.cut();
        this.serving = undefined;
      },
    };
  }

  private async serve(session: SandboxSession): Promise<void> {
    const { sandbox } = this;
    if (!session.capabilities.network.available) return;
    if (!session.sandbox.listen) return this.tellProvider();
    const policy = new EgressPolicy(
      {
        listed: () => this.listed(),
        ask: (entry) => this.uses.ask(sandbox.name, entry),
        allowAlways: (entry) => this.allow([entry]),
        note: (attempt) => this.note(attempt),
      },
      this.uses.dialer,
    );
    const proxy = new HttpProxy(policy, sandbox.touch);
    await session.sandbox.listen(proxyPortOf(session), (connection) => proxy.accept(connection));
    this.serving = { policy, proxy, session, loopbackPorts: new Set() };
    await this.bringInLoopback();
  }

  async allow(given: string[]): Promise<void> {
    const entries = given.map(parseEntry);
    const { record } = this.sandbox;
    const add = (earlier: string[]) => [...new Set([...earlier, ...entries])];
    if (record.sync) await this.uses.grants.change(record.sync.folder, add);
    else await this.sandbox.update(({ allowedHosts }) => ({ allowedHosts: add(allowedHosts) }));
    this.sandbox.log.write(`Network: added ${entries.join(', ')} to the list.`);
  }

  async revoke(given: string[]): Promise<void> {
    const entries = given.map(parseEntry);
    const { record } = this.sandbox;
    const remove = (earlier: string[]) => earlier.filter((entry) => !entries.includes(entry));
    if (record.sync) await this.uses.grants.change(record.sync.folder, remove);
    await this.sandbox.update(({ allowedHosts }) => ({ allowedHosts: remove(allowedHosts) }));
    this.sandbox.log.write(`Network: took ${entries.join(', ')} off the list.`);
  }

  /** After its list has changed, which another sandbox of the same folder may have done. */
  async enforce(revoked: string[]): Promise<void> {
    if (revoked.length > 0) {
      this.serving?.policy.forget(revoked.map(parseEntry));
      this.serving?.proxy.cut();
    }
    if (!this.serving && this.sandbox.session?.capabilities.network.available) await this.tellProvider();
    await this.bringInLoopback();
  }

  /** Programs never use a proxy for loopback, so a listed service of the user's appears at the same address inside. */
  private async bringInLoopback(): Promise<void> {
    if (!this.serving) return;
    const { session, proxy, loopbackPorts } = this.serving;
    for (const target of loopbackTargets(await this.listed())) {
      if (loopbackPorts.has(target.port)) continue;
      loopbackPorts.add(target.port);
      // A listener at the service's own address would relay to itself.
      if (session.sandbox.sharedLoopback) {
        const remedy = 'To connect directly, name its port in the option hostPorts.';
        this.sandbox.log.write(`Network: ${entryFor(target)} is offered only through the proxy. ${remedy}`);
        continue;
      }
      const listen = () =>
        session.sandbox.listen?.(target.port, (connection) => proxy.relay(connection, target));
      if (!(await this.sandbox.attempt(`offer ${entryFor(target)} inside`, listen)))
        loopbackPorts.delete(target.port);
    }
  }

  private async tellProvider(): Promise<void> {
    await this.sandbox.provider.allowHosts?.(this.sandbox.ref, await this.listed());
  }

  private note(attempt: Omit<NetworkAttempt, 'time'>): void {
    this.attempts = [...this.attempts.slice(1 - KEPT_ATTEMPTS), { ...attempt, time: Date.now() }];
    this.sandbox.log.write(`Network: ${attempt.outcome}: ${attempt.detail ?? attempt.target}`);
  }
}
