import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../contract/client';

/** The variables that say which server a provider talks to, as far as they are set. */
export type Endpoint = Record<string, string>;

export interface KeyEntry {
  provider: string;
  endpoint: Endpoint;
  key: string;
}

/** Clients share their keys, but each only for the endpoints that its own client has named. In memory only. */
export class Keyring {
  /** The newest comes first. */
  private entries: (KeyEntry & { giver?: WeakRef<Client> })[] = [];

  of(provider: string): readonly KeyEntry[] {
    return this.entries.filter((entry) => entry.provider === provider);
  }

  find(provider: string, endpoint: Endpoint): string | undefined {
    return this.of(provider).find((entry) => isDeepStrictEqual(entry.endpoint, endpoint))?.key;
  }

  /** Takes the place of an earlier key for that endpoint. */
  add(entry: KeyEntry, giver?: Client): void {
    this.remove(entry.provider, entry.endpoint);
    this.entries.unshift({ ...entry, giver: giver && new WeakRef(giver) });
  }

  remove(provider: string, endpoint: Endpoint): void {
    this.entries = this.entries.filter(
      (entry) => entry.provider !== provider || !isDeepStrictEqual(entry.endpoint, endpoint),
    );
  }

  /** A client has changed its key: the new one stands wherever it had given the old, which is forgotten. */
  replace(provider: string, giver: Client, before: string | undefined, key: string | undefined): void {
    this.entries = this.entries.flatMap((entry) => {
      if (entry.provider !== provider) return entry;
      if (entry.giver?.deref() === giver) return key ? { ...entry, key } : [];
      return !key && entry.key === before ? [] : entry;
    });
  }
}
