// Which certificate authorities a sandbox trusts: the user's own, and the one that stands for its secrets' hosts.
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import pLimit from 'p-limit';
import type { ServiceContext } from '../../contract/feature';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import type { SecretsFeature } from '../secrets';
import { installAuthorities } from './install';
import { ownAuthorities } from './own-authorities';

class SandboxTrust implements SandboxPart {
  variables: Record<string, string> = {};
  private own: string[] = [];
  private context?: SecureContext;
  private readonly inTurn = pLimit(1);

  constructor(private readonly sandbox: Pick<SandboxContext, 'record' | 'environment' | 'attempt'>) {}

  /** For verifying servers on its behalf. Its own authority is not in it. */
  get trusted(): SecureContext {
    return (this.context ??= createSecureContext({ ca: [...rootCertificates, ...this.own] }));
  }

  async attach(session: SandboxSession): Promise<void> {
    await this.sandbox.attempt('trust your certificate authorities', () => this.install(session));
  }

  /** Only for a sandbox whose connections leave from this computer. */
  async install(session: SandboxSession): Promise<void> {
    if (!session.capabilities.network.available || !session.sandbox.listen) return;
    this.own = ownAuthorities(this.sandbox.environment);
    this.context = undefined;
    const authorities = [this.sandbox.record.authority?.certificate ?? [], this.own].flat();
    this.variables =
      authorities.length > 0 ? await this.inTurn(() => installAuthorities(session, authorities)) : {};
  }
}

export function trustFeature(
  service: Pick<ServiceContext, 'perSandbox'>,
  secrets: Pick<SecretsFeature, 'onDidChange'>,
) {
  const parts = service.perSandbox((sandbox) => new SandboxTrust(sandbox));
  secrets.onDidChange(async (sandbox) => sandbox.session && parts.of(sandbox).install(sandbox.session));
  return { trustedFor: (sandbox: SandboxContext) => parts.of(sandbox).trusted };
}

export type TrustFeature = ReturnType<typeof trustFeature>;
