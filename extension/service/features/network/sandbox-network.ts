import type { SecureContext } from 'node:tls';
import { LOOPBACK } from '../../contract/hosts';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import type { SandboxSecrets } from '../secrets';
import { Attempts } from './attempts';
import { Entrances, type Listening } from './inside/entrances';
import type { Eavesdrop } from './inside/http-relay';
import { Proxy } from './inside/proxy';
import { type ListUses, NetworkList } from './list/network-list';
import type { Dialer } from './outside/dialer';
import { EgressPolicy } from './outside/egress-policy';

type Sandbox = Pick<
  SandboxContext,
  'name' | 'ref' | 'provider' | 'record' | 'update' | 'session' | 'touch' | 'log' | 'attempt' | 'environment'
>;

interface Uses extends ListUses {
  dialer: Dialer;
  secrets: SandboxSecrets;
  trusted: () => SecureContext;
  eavesdrop: Eavesdrop;
}

/** One sandbox's network list, and whatever enforces it: our proxy, or its provider. */
export class SandboxNetwork implements SandboxPart {
  readonly list: NetworkList;
  readonly attempts = new Attempts();
  /** Set once its connections have passed through us. `gap` says how they could also go round. */
  sight?: { gap?: string };
  private serving?: { policy: EgressPolicy; entrances: Entrances };
  private presetVariables: Record<string, string> = {};

  constructor(
    private readonly sandbox: Sandbox,
    private readonly uses: Uses,
  ) {
    this.list = new NetworkList(sandbox, uses);
  }

  get variables(): Record<string, string> {
    return { ...this.serving?.entrances.variables, ...this.presetVariables };
  }

  async attach(session: SandboxSession): Promise<Disposable> {
    if (session.capabilities.network.available) {
      await this.sandbox.attempt('set up its network', async () => {
        if (session.sandbox.listen) await this.serve(session.sandbox as Listening);
        if (this.serving) this.sight = { gap: session.sandbox.networkBypass };
        await this.apply();
      });
    }
    return {
      dispose: () => {
        this.serving?.entrances.dispose();
        this.serving = undefined;
      },
    };
  }

  didPause(): void {
    this.list.forgetAnswers();
  }

  didStop(): void {
    this.list.forgetAnswers();
  }

  /** After its list has changed, which another sandbox of the same folder may have done. */
  async enforce(): Promise<void> {
    if (this.serving ?? this.sandbox.session?.capabilities.network.available) await this.apply();
    else await this.list.reload();
  }

  private async serve(listening: Listening): Promise<void> {
    const { sandbox, list, attempts } = this;
    const { dialer, secrets, trusted, eavesdrop } = this.uses;
    const policy = new EgressPolicy({
      ...{ name: sandbox.name, list, dialer, trusted },
      environment: () => sandbox.environment,
      note(attempt, socket) {
        attempts.add(attempt, socket);
        // A name can carry data too.
        eavesdrop(attempt.target)?.(Buffer.from(attempt.target));
        sandbox.log.write(`Network: ${attempt.outcome}: ${attempt.detail ?? attempt.target}`);
      },
    });
    const proxy = new Proxy({ policy, secrets, trusted, eavesdrop, onTraffic: sandbox.touch });
    const entrances = new Entrances(listening, proxy, policy, sandbox.log.write);
    await entrances.open();
    this.serving = { policy, entrances };
  }

  private async apply(): Promise<void> {
    const permissions = await this.list.reload();
    this.presetVariables = permissions.variables;
    if (!this.serving) return this.sandbox.provider.allowHosts?.(this.sandbox.ref, permissions.hosts);
    this.serving.policy.cutRevoked(permissions);
    await this.serving.entrances.offerLoopback(permissions.portsOf(LOOPBACK));
  }
}
