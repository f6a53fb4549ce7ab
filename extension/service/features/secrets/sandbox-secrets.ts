import { randomBytes } from 'node:crypto';
import type { SecureContext } from 'node:tls';
import type { SandboxInfo } from '../../../client/model';
import { SandpiperError } from '../../../sandbox/errors';
import { coversHost, type Target } from '../../contract/hosts';
import type { SandboxPart } from '../../contract/part';
import type { StoredSecret } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SecretRequest } from '../../contract/secret-request';
import { createAuthority, issueCertificate } from './authority';
import { type Substitution, substitutionOf } from './substitution';
import type { Values } from './values';

const KEPT_CERTIFICATES = 100;

type Sandbox = Pick<SandboxContext, 'name' | 'record' | 'update' | 'log'>;

export class SandboxSecrets implements SandboxPart {
  private readonly certificates = new Map<string, Promise<SecureContext>>();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly values: Values,
    /** Forgets the values of those that no sandbox has any more. A fork shares its original's. */
    private readonly release: (secrets: readonly StoredSecret[]) => void,
  ) {}

  get all(): readonly StoredSecret[] {
    return this.sandbox.record.secrets ?? [];
  }

  get info(): Partial<SandboxInfo> {
    const hasValue = (secret: StoredSecret) => this.values.of(secret) !== undefined;
    return {
      secrets: this.all.map((one) => ({
        id: one.id,
        name: one.name,
        hosts: one.hosts,
        hasValue: hasValue(one),
      })),
    };
  }

  didEnd(): void {
    this.release(this.all);
  }

  /** Takes the place of one with that name. Its placeholder stays, so that running programs get the new value. */
  async add({ name, hosts, value }: SecretRequest): Promise<string> {
    const { record, log } = this.sandbox;
    if (record.variables?.[name] !== undefined)
      throw new SandpiperError(
        'refused',
        `${name} is a plain variable of ${record.name}, which can read it. Choose another name.`,
      );
    const earlier = this.all.filter((one) => one.name === name);
    const placeholder = earlier[0]?.placeholder ?? `sandpiper-secret-${randomBytes(16).toString('hex')}`;
    const authority = record.authority ?? (await createAuthority(record.identity));
    const secret = { name, hosts, placeholder, ...this.values.add(value) };
    try {
      await this.sandbox.update(({ secrets = [], authority: first = authority }) => ({
        authority: first,
        secrets: [...secrets.filter((one) => one.name !== name), secret],
      }));
    } finally {
      this.release([...earlier, secret]);
    }
    log.write(`Network: the secret ${name} goes to ${hosts.join(', ')}.`);
    return secret.id;
  }

  async remove(names: string[]): Promise<void> {
    const { all } = this;
    const unknown = names.find((name) => !all.some((one) => one.name === name));
    if (unknown !== undefined)
      throw new SandpiperError('not-found', `${this.sandbox.name} has no secret ${JSON.stringify(unknown)}.`);
    await this.sandbox.update(({ secrets = [] }) => ({
      secrets: secrets.filter(({ name }) => !names.includes(name)),
    }));
    this.release(all);
    this.sandbox.log.write(`Network: removed the secret ${names.join(', ')}.`);
  }

  covers(target: Target): boolean {
    return this.meantFor(target).length > 0;
  }

  /** `isPrivate` says that nobody on the way can read the request. */
  substitutionFor(target: Target, isPrivate: boolean): Substitution {
    const valueOf = (secret: StoredSecret) => {
      const { name, hosts } = secret;
      if (!isPrivate) throw new Error(`${name} leaves this computer only over TLS. Use https://.`);
      const value = this.values.of(secret);
      if (value !== undefined) return value;
      const remedy = `sandpiper secret ${this.sandbox.name} --add ${name}@${hosts.join(',')}`;
      throw new Error(
        `The value of ${name} is never stored, and the service has restarted. With it set, run: ${remedy}`,
      );
    };
    return substitutionOf(
      this.meantFor(target).map((secret) => ({
        placeholder: secret.placeholder,
        value: () => valueOf(secret),
      })),
    );
  }

  async certificateFor(host: string): Promise<SecureContext> {
    const { authority } = this.sandbox.record;
    if (!authority) throw new Error('The sandbox has no certificate authority. Add its secret again.');
    if (this.certificates.size > KEPT_CERTIFICATES) this.certificates.clear();
    const certificate = this.certificates.get(host) ?? issueCertificate(authority, host);
    this.certificates.set(host, certificate);
    return certificate;
  }

  private meantFor(target: Target): StoredSecret[] {
    return this.all.filter(({ hosts }) => hosts.some((pattern) => coversHost(pattern, target)));
  }
}
