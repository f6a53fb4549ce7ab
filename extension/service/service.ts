import path from 'node:path';
import type { ServiceStatus } from '../client/model';
import type { Build } from '../client/rendezvous';
import type { Hello } from '../client/wire';
import { cancelled, FileError, messageOf, SandpiperError } from '../sandbox/errors';
import type { Provider, ProviderContext } from '../sandbox/provider';
import { atMost } from '../sandbox/waiting';
import { ProviderAccess } from './access/provider-access';
import type { Client } from './contract/client';
import type { Feature } from './contract/feature';
import { createFeatures } from './features';
import type { Dialer } from './features/network';
import { Log } from './log';
import { describeState } from './registry/describe';
import { Registry } from './registry/registry';
import { refresh } from './sandbox/operations/connect';
import { shutDown } from './sandbox/operations/pause';
import { retryTombstones } from './sandbox/operations/tombstones';
import { PartFactory } from './sandbox/parts';
import { isChanging, isInDoubt } from './sandbox/state';
import { ConnectedClients, type ConnectedClient } from './server/clients';
import type { Served } from './server/server';
import type { ServiceControl } from './service-calls';
import { createServiceContext } from './service-context';

export type ProviderFactories = Record<string, (context: ProviderContext) => Provider>;

export interface ServiceSetup {
  home: string;
  bundles: string;
  build: Build;
  /** The first is the default. */
  providers: ProviderFactories;
  dialer: Dialer;
  /** Called once everything is shut down. */
  onDidStop: () => void;
}

/** Lets a burst of changes be one message. */
const ANNOUNCE_MS = 25;
/** Long enough for a window to reload, or for a script's next command to find the service warm. */
const LINGER_MS = 10_000;
const TOMBSTONE_RETRY_MS = 60_000;
/** A provider that is slow to answer does not hold up a listing for longer. Its news follows. */
const REFRESH_MS = 10_000;
/** A sandbox that will not shut down in this time does not keep the service from exiting. */
const SHUT_DOWN_MS = 120_000;

/** Wires the registry, the features and the clients, and decides when there is nothing left to stay for. */
export class Service implements Served, ServiceControl {
  readonly clients = new ConnectedClients();
  readonly features: readonly Feature[];
  readonly log: Log;

  private readonly access = new ProviderAccess(this.clients);
  private readonly registry: Registry;
  private installation = '';
  private announcing?: NodeJS.Timeout;
  private lingering?: NodeJS.Timeout;
  private retrying?: NodeJS.Timeout;
  private sweeping?: Promise<void>;
  private stopping?: Promise<void>;

  constructor(private readonly setup: ServiceSetup) {
    const { home, bundles, dialer } = setup;
    const { clients, access } = this;
    const { redact } = access.environments;
    const log = (this.log = new Log(path.join(home, 'service.log'), redact));
    const warn = (message: string) => clients.tell('warn', redact(message));
    const installation = () => this.installation;
    const providers = Object.entries(setup.providers).map(([id, create]) => {
      const provider: Provider = create({
        bundles,
        folder: path.join(home, 'providers', id),
        installation,
        environment: () => access.current(provider),
        ask: (question) => clients.ask(question),
        warn,
        openPage: (request) => features.pages.open(request),
      });
      return provider;
    });
    const parts = new PartFactory();
    const registry = (this.registry = new Registry(home, providers, {
      ...{ access, redact, warn, log: log.write, createParts: parts.createParts },
      retainedBy: (provider) => this.features.map((one) => (one.retainedBy ? one.retainedBy(provider) : [])),
      onDidChange: () => this.changed(),
      onDidLog: (name, line) => clients.tell('logged', name, line),
    }));
    const basics = { home, bundles, installation, clients, log, warn, redact, status: () => this.status };
    const context = createServiceContext(basics, registry, parts);
    const features = createFeatures(context, { control: this, registry, dialer });
    this.features = Object.values(features);
  }

  async start(): Promise<void> {
    for (const feature of this.features) await feature.load?.();
    await this.registry.load();
    for (const { reason } of this.registry.unusable) this.log.write(reason);
    this.log.write(`Sandpiper ${this.setup.build.version} has started, as process ${process.pid}.`);
    this.changed();
  }

  get isStopping(): boolean {
    return this.stopping !== undefined;
  }

  async welcome(client: ConnectedClient, hello: Hello): Promise<void> {
    client.hello = hello;
    this.installation = hello.installation;
    this.access.welcome(client, hello.environment, this.registry.providers);
    // Providers need a client's environment, so this waits for the first.
    if (!this.retrying) {
      this.retrying = setInterval(() => void this.sweep(), TOMBSTONE_RETRY_MS);
      void this.refresh();
    }
    for (const feature of this.features) feature.didConnect?.(client);
    this.changed();
    await this.registry.rereadUnusable();
  }

  dismiss(client: ConnectedClient): void {
    this.clients.remove(client);
    for (const feature of this.features) feature.didDisconnect?.(client);
    this.changed();
  }

  setKeys(client: Client, keys: Record<string, string>): void {
    this.access.setKeys(client, keys, this.registry.providers);
  }

  async refresh(): Promise<void> {
    await this.registry.rereadUnusable();
    const unknown = this.registry.sandboxes.filter(
      ({ session, busy, state }) => !session && (!busy || isInDoubt(state)),
    );
    await atMost(REFRESH_MS, Promise.all([...unknown.map(refresh), this.sweep()]));
  }

  withoutSecrets(error: unknown): Error {
    if (error instanceof FileError) return error;
    if (!(error instanceof SandpiperError))
      this.log.write(`Unexpected: ${error instanceof Error ? error.stack : String(error)}`);
    const { code = 'failed', keyFor } = error instanceof SandpiperError ? error : {};
    return new SandpiperError(code, this.access.environments.redact(messageOf(error)), { keyFor });
  }

  stop(): Promise<void> {
    return (this.stopping ??= this.shutDown());
  }

  stopIfIdle(): boolean {
    if (!this.hasWork) void this.stop();
    return this.isStopping;
  }

  private get status(): ServiceStatus {
    const { sandboxes } = this.registry;
    return {
      pid: process.pid,
      version: this.setup.build.version,
      build: this.setup.build.id,
      home: this.setup.home,
      running: sandboxes.filter(({ session, firstBoot }) => session ?? firstBoot).map(({ name }) => name),
      terminals: sandboxes.flatMap(({ parts }) => parts.flatMap(({ info }) => info?.terminals ?? [])).length,
      clients: this.clients.all.length,
      memoryBytes: process.memoryUsage.rss(),
    };
  }

  private get hasWork(): boolean {
    return this.registry.sandboxes.some(
      ({ session, firstBoot, state }) => session ?? firstBoot ?? isChanging(state),
    );
  }

  private sweep(): Promise<void> {
    return (this.sweeping ??= retryTombstones(this.registry).finally(() => (this.sweeping = undefined)));
  }

  private async shutDown(): Promise<void> {
    this.clients.tell('stopping');
    clearInterval(this.retrying);
    const shuttingDown = [...this.registry.sandboxes, ...this.registry.tombstones].map(async (sandbox) => {
      sandbox.firstBoot?.cancel(cancelled());
      await sandbox.firstBoot?.done;
      await sandbox.exclusively(shutDown);
    });
    const finishing = this.registry.providers.map(async (provider) => provider.finish?.());
    await atMost(SHUT_DOWN_MS, Promise.allSettled([...shuttingDown, ...finishing]));
    this.log.write('Stopped.');
    this.log.close();
    // After the answer to whoever asked.
    setImmediate(this.setup.onDidStop);
  }

  private changed(): void {
    this.announcing ??= setTimeout(() => {
      this.announcing = undefined;
      if (this.isStopping) return;
      const windows = this.clients.all.filter(({ hello }) => hello?.followsState);
      if (windows.length > 0) {
        void describeState(this.registry).then((state) =>
          windows.forEach((one) => one.tell('stateChanged', state)),
        );
      }
      this.lingerOrStay();
    }, ANNOUNCE_MS);
  }

  private lingerOrStay(): void {
    const isNeeded = () =>
      this.clients.all.length > 0 ||
      this.hasWork ||
      this.registry.sandboxes.some(({ busy, parts }) => busy || parts.some((part) => part.keepsServiceUp));
    clearTimeout(this.lingering);
    this.lingering = setTimeout(() => (isNeeded() ? this.lingerOrStay() : void this.stop()), LINGER_MS);
  }
}
