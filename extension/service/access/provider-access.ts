// Decides which variables and which key a provider gets, so that no client's choices stick for another.
import type { Environment, Provider, ProviderOptions } from '../../sandbox/provider';
import type { Client, Clients } from '../contract/client';
import { Environments } from './environments';
import { Keyring, type Endpoint } from './keyring';

export class ProviderAccess {
  readonly environments: Environments;
  readonly keys = new Keyring();

  constructor(clients: Pick<Clients, 'all'>) {
    this.environments = new Environments(clients);
  }

  /** A shell whose key is set to nothing has not asked for a window's key to be forgotten. */
  welcome(client: Client, variables: Record<string, string>, providers: readonly Provider[]): void {
    this.environments.add(client, variables);
    for (const provider of providers) this.nameEndpoint(client, provider, {});
  }

  /** An empty key is forgotten. */
  setKeys(client: Client, keys: Record<string, string>, providers: readonly Provider[]): void {
    const before = this.environments.of(client);
    this.environments.add(client, keys);
    for (const provider of providers) {
      const { id, keyVariable } = provider;
      if (!keyVariable || !(keyVariable in keys)) continue;
      this.keys.replace(id, client, before[keyVariable], keys[keyVariable]);
      const endpoint = this.nameEndpoint(client, provider, {});
      if (!keys[keyVariable]) this.keys.remove(id, endpoint);
    }
  }

  /** The provider as this client would have it, for a sandbox with these options. */
  forClient(client: Client, provider: Provider, options: ProviderOptions) {
    const endpoint = this.nameEndpoint(client, provider, options);
    const key = this.keys.find(provider.id, endpoint);
    const environment = compose(provider, this.environments.of(client), endpoint, key);
    const bound = provider.withEnvironment?.(() => environment) ?? provider;
    return { provider: bound, endpoint, environment, hasKey: key !== undefined };
  }

  /** For what a provider does on behalf of no one sandbox. */
  current(provider: Provider): Environment {
    const { current } = this.environments;
    const endpoint = endpointOf(provider, {}, current);
    return compose(provider, current, endpoint, this.keys.find(provider.id, endpoint));
  }

  /** The client has named this endpoint itself, so its key may go there. */
  private nameEndpoint(client: Client, provider: Provider, options: ProviderOptions): Endpoint {
    const environment = this.environments.of(client);
    const endpoint = endpointOf(provider, options, environment);
    const key = provider.keyVariable && environment[provider.keyVariable];
    if (key) this.keys.add({ provider: provider.id, endpoint, key }, client);
    return endpoint;
  }
}

export function endpointOf(provider: Provider, options: ProviderOptions, environment: Environment): Endpoint {
  const variables = Object.entries(provider.endpoint?.(options, environment) ?? {});
  return Object.fromEntries(variables.filter((entry): entry is [string, string] => Boolean(entry[1])));
}

/** `base`, with no endpoint and no key of this provider's but the given ones. */
export function compose(
  provider: Provider,
  base: Environment,
  endpoint: Endpoint,
  key?: string,
): Environment {
  const ownKey = provider.keyVariable && { [provider.keyVariable]: key };
  return { ...base, ...provider.endpoint?.({}, endpoint), ...ownKey };
}
