import type { ServiceState, ServiceStatus } from '../../client/model';
import type { Provider, ProviderOptions, SandboxRef } from '../../sandbox/provider';
import type { Call } from './calls';
import type { Client, Clients } from './client';
import type { SandboxPart } from './part';
import type { LogLines, SandboxContext } from './sandbox-context';
import type { Stream } from './streams';

/** What a feature gives the service. Whatever else its function returns is for the features that use it. */
export interface Feature {
  readonly calls?: Record<string, Call>;
  readonly streams?: Record<string, Stream>;
  /** Reads what it has stored, before the first client is served. */
  load?(): Promise<void>;
  didConnect?(client: Client): void;
  didDisconnect?(client: Client): void;
  /** What needs the things that a provider's sandboxes share, such as images. Undefined if it cannot tell. */
  retainedBy?(provider: string): SandboxRef[] | undefined;
}

/** One feature's part of each sandbox. */
export interface Parts<Part> {
  readonly all: Part[];
  of(sandbox: SandboxContext): Part;
  /** Throws `not-found`. */
  named(name: string): Part;
}

/** All that a feature may know of the service. */
export interface ServiceContext {
  /** The state folder. */
  readonly home: string;
  /** Holds the built bundles. */
  readonly bundles: string;
  /** The `dist` folder of the newest client. An upgrade may delete it. */
  readonly installation: () => string;
  readonly clients: Clients;

  readonly sandboxes: SandboxContext[];
  /** Throws `not-found`. */
  sandbox(name: string): SandboxContext;
  /** Gives every sandbox a part. Parts attach in the order of these calls, and are disposed of in reverse. */
  perSandbox<Part extends SandboxPart | undefined>(create: (sandbox: SandboxContext) => Part): Parts<Part>;

  readonly providers: readonly Provider[];
  /** With this client's variables, and the key for the server that they and the options name. Throws `usage`. */
  providerFor(client: Client, id: string, options: ProviderOptions): { provider: Provider; hasKey: boolean };
  /** Lets a provider free what nothing needs any more. Returns false if a damaged record hides what is needed. */
  release(provider: Provider, options?: { spares?: boolean }): Promise<boolean>;

  status(): ServiceStatus;
  describe(): Promise<ServiceState>;
  readonly log: LogLines;
  readonly warn: (message: string) => void;
  /** Takes keys and passwords out of a text. */
  readonly redact: (text: string) => string;
}
