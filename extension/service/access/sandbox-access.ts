import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { SandpiperError } from '../../sandbox/errors';
import type { Environment, Provider } from '../../sandbox/provider';
import type { SandboxRecord } from '../contract/record';
import { withoutCredentials } from './environments';
import type { Endpoint } from './keyring';
import { compose, endpointOf, type ProviderAccess } from './provider-access';

type Pinned = Pick<SandboxRecord, 'name' | 'identity' | 'options' | 'endpoint' | 'keyMark'>;

/** What a record keeps of an endpoint. */
export function pinOf(provider: Provider, endpoint: Endpoint): Endpoint | undefined {
  const storable = Object.entries(endpoint).map(
    ([name, value]) => [name, withoutCredentials(value)] as const,
  );
  return provider.endpoint && Object.fromEntries(storable);
}

/** How one sandbox's provider is reached: at the endpoint that it was booted with, whichever client asks. */
export class SandboxAccess {
  readonly provider: Provider;
  /** Where a sandbox whose record has no endpoint is being looked for. */
  private guess?: Endpoint;

  /** `base` is the environment that it was booted with, or else first found with. A later client may lack some. */
  constructor(
    private readonly access: ProviderAccess,
    provider: Provider,
    private readonly record: () => Pinned,
    private base?: Environment,
  ) {
    this.provider = provider.withEnvironment?.(() => this.environment()) ?? provider;
  }

  get ownEnvironment(): Environment {
    return this.base ?? this.access.environments.current;
  }

  /** A salted hash of the key that would be used now. */
  get keyMark(): string | undefined {
    const key = this.key();
    return key && this.markOf(key);
  }

  /**
   * Call this before asking the provider for the sandbox. Returns what to call if it is found, which in turn
   * returns the endpoint for its record.
   */
  search(): () => Endpoint | undefined {
    const { environments } = this.access;
    const guess = (this.guess = this.record().endpoint ?? this.likeliestEndpoint());
    this.refuseForeignKey();
    const { current } = environments;
    return () => {
      this.base ??= current;
      return this.record().endpoint ?? pinOf(this.provider, guess);
    };
  }

  private environment(): Environment {
    const variables = { ...this.base, ...this.access.environments.current };
    return compose(this.provider, variables, this.endpoint(), this.key());
  }

  private endpoint(): Endpoint {
    const { name, endpoint } = this.record();
    if (!endpoint) return this.guess ?? this.likeliestEndpoint();
    const whole = Object.entries(endpoint).map(([variable, stored]) => {
      const value = this.access.environments.withCredentials(stored);
      if (value !== undefined) return [variable, value] as const;
      const remedy = `Run "sandpiper ls" with ${variable} set as it was for the boot.`;
      throw new SandpiperError(
        'needs-key',
        `The address of ${name} holds a secret, which is not stored. ${remedy}`,
      );
    });
    return Object.fromEntries(whole);
  }

  private key(): string | undefined {
    const { keys } = this.access;
    const { id, endpoint: hasEndpoints } = this.provider;
    const endpoint = this.endpoint();
    const given = keys.find(id, endpoint);
    if (given || !hasEndpoints) return given;
    // The key that it was last seen with has been there before, whichever client brings it now.
    const known = this.ownKeyEntry();
    if (!known || !(this.record().endpoint || isDeepStrictEqual(this.withOptions(known.endpoint), endpoint)))
      return undefined;
    keys.add({ provider: id, endpoint, key: known.key });
    return known.key;
  }

  /** A record of an earlier version has no endpoint. That of the client with its key is the best guess. */
  private likeliestEndpoint(): Endpoint {
    const { keys, environments } = this.access;
    const entry = this.ownKeyEntry() ?? keys.of(this.provider.id)[0];
    return this.withOptions(entry?.endpoint ?? environments.current);
  }

  /** The provider would only say that it has no key, to a user who has just given one. */
  private refuseForeignKey(): void {
    const { id, keyVariable } = this.provider;
    if (!keyVariable || this.key() || !this.access.environments.current[keyVariable]) return;
    const wanted = Object.entries(this.provider.endpoint?.({}, this.endpoint()) ?? {});
    const settings = wanted.map(([name, value = '']) => `${name}=${withoutCredentials(value)}`).join(' ');
    throw new SandpiperError(
      'needs-key',
      `The ${keyVariable} at hand was given for another server than that of ${this.record().name}, so it was ` +
        `not sent there. Give a key together with ${settings}`,
      { keyFor: id },
    );
  }

  private ownKeyEntry() {
    return this.access.keys
      .of(this.provider.id)
      .find(({ key }) => this.markOf(key) === this.record().keyMark);
  }

  private withOptions(environment: Environment): Endpoint {
    return endpointOf(this.provider, this.record().options, environment);
  }

  private markOf(key: string): string {
    return createHash('sha256').update(`${this.record().identity} ${key}`).digest('hex').slice(0, 16);
  }
}
