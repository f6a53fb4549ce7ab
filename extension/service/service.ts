import path from 'node:path';
import type { ServiceStatus } from '../client/api';
import type { Build } from '../client/rendezvous';
import type { Hello } from '../client/wire';
import { cancelled, FileError, messageOf, SandpiperError } from '../sandbox/errors';
import type { Provider, ProviderContext } from '../sandbox/provider';
import { atMost } from '../sandbox/waiting';
import { ClientEnvironment } from './environment';
import { pause, putAway } from './lifecycle/pause';
import { retryTombstones } from './lifecycle/tombstones';
import { Log } from './log';
import { MountedFolder } from './mount/mounted-folder';
import type { Outside } from './network/gate';
import { Grants } from './network/grants';
import { Registry } from './registry/registry';
import { describeState } from './sandbox-info';
import { Clients, type Client } from './server/clients';
import { SharedFolders } from './synced-folder';
import { unattended } from './task';
import type { Terminal } from './terminals/terminal';

export type ProviderFactories = Record<string, (context: ProviderContext) => Provider>;

export interface ServiceSetup {
  home: string;
  bundles: string;
  build: Build;
  /** The first is the default. */
  providers: ProviderFactories;
  outside: Outside;
  /** Called once everything is put away. */
  onDidStop: () => void;
}

/** Lets a burst of changes be one message. */
const ANNOUNCE_MS = 25;
/** Long enough for a window to reload, or for a script's next command to find the service warm. */
const LINGER_MS = 10_000;
const TOMBSTONE_RETRY_MS = 60_000;
/** A provider that is slow to answer does not hold up a listing for longer. Its news follows. */
const REFRESH_MS = 10_000;
/** A sandbox that will not be put away in this time does not keep the service from exiting. */
const PUT_AWAY_MS = 120_000;

/** Wires the registry to the clients, and decides when there is nothing left to stay for. */
export class Service {
  readonly environment = new ClientEnvironment();
  readonly clients = new Clients();
  readonly registry: Registry;
  readonly log: Log;

  private installation = '';
  private announcing?: NodeJS.Timeout;
  private lingering?: NodeJS.Timeout;
  private retrying?: NodeJS.Timeout;
  private sweeping?: Promise<void>;
  private stopping?: Promise<void>;

  constructor(private readonly setup: ServiceSetup) {
    const { home, bundles } = setup;
    const { clients, environment } = this;
    this.log = new Log(path.join(home, 'service.log'), environment.redact);
    const providers = Object.entries(setup.providers).map(([id, create]) =>
      create({
        bundles,
        folder: path.join(home, 'providers', id),
        installation: () => this.installation,
        environment: () => environment.current,
        ask: (question) => clients.ask(question),
        openPage: (request) => clients.openPage(request),
      }),
    );
    this.registry = new Registry(home, providers, {
      bundles,
      sharedFolders: new SharedFolders(home),
      grants: new Grants(home),
      outside: setup.outside,
      askNetwork: (sandbox, host) => clients.askNetwork(sandbox.name, host),
      hasWindow: () => clients.window !== undefined,
      environment: () => environment.current,
      redact: environment.redact,
      log: this.log.write,
      warn: (message) => clients.tell('warn', environment.redact(message)),
      onDidChange: () => this.changed(),
      onDidLog: (name, line) => clients.tell('logged', name, line),
      onDidChangeFiles: (sandbox, events) => {
        for (const client of clients.watching(sandbox)) client.tell('filesChanged', sandbox.name, events);
      },
    });
  }

  async start(): Promise<void> {
    await this.registry.load();
    for (const { reason } of this.registry.unusable) this.log.write(reason);
    this.log.write(`Sandpiper ${this.setup.build.version} has started, as process ${process.pid}.`);
    this.changed();
  }

  get status(): ServiceStatus {
    const { sandboxes } = this.registry;
    return {
      pid: process.pid,
      version: this.setup.build.version,
      build: this.setup.build.id,
      home: this.setup.home,
      running: sandboxes
        .filter(({ connection, firstBoot }) => connection.link ?? firstBoot)
        .map(({ name }) => name),
      terminals: sandboxes.reduce((sum, { terminals }) => sum + terminals.all.length, 0),
      clients: this.clients.all.length,
      memoryBytes: process.memoryUsage.rss(),
    };
  }

  get hasWork(): boolean {
    return (
      this.status.running.length > 0 ||
      this.registry.sandboxes.some(
        ({ state }) => state === 'booting' || state === 'pausing' || state === 'destroying',
      )
    );
  }

  get isStopping(): boolean {
    return this.stopping !== undefined;
  }

  welcome(client: Client, hello: Hello): void {
    client.hello = hello;
    this.installation = hello.installation;
    this.environment.addInherited(hello.environment);
    // Providers need a client's environment, so this waits for the first.
    if (!this.retrying) {
      this.retrying = setInterval(() => void this.sweep(), TOMBSTONE_RETRY_MS);
      void this.refresh();
    }
    for (const sandbox of hello.hostsPages ? this.registry.sandboxes : []) {
      if (sandbox.awaitsWindow)
        void sandbox.attempt('continue after the reload', () => sandbox.connection.use());
      sandbox.awaitsWindow = false;
    }
    this.changed();
  }

  dismiss(client: Client): void {
    this.clients.remove(client);
    this.dropUnwatchedMounts();
    this.changed();
  }

  /** Learns the true state of every sandbox that has no link. Wakes none. */
  async refresh(): Promise<void> {
    const unknown = this.registry.sandboxes.filter(
      ({ connection, busy, state }) => !connection.link && (!busy || state === 'unreachable'),
    );
    const refreshing = unknown.map(({ connection }) => connection.refresh());
    await atMost(REFRESH_MS, Promise.all([...refreshing, this.sweep()]));
  }

  async prepareForReload(client: Client): Promise<void> {
    const hosted = this.registry.sandboxes.filter(({ record }) => client.hosted.has(record.identity));
    for (const sandbox of hosted) sandbox.awaitsWindow = true;
    // If the reload never comes, all is as after any other pause.
    const giveUp = () => {
      client.leaving = false;
      for (const sandbox of hosted) sandbox.awaitsWindow = false;
    };
    client.leaving = true;
    try {
      await Promise.all(hosted.map((sandbox) => pause(sandbox, unattended())));
      setTimeout(giveUp, 6 * LINGER_MS).unref();
    } catch (error) {
      giveUp();
      throw error;
    }
  }

  findTerminal(id: string): Terminal | undefined {
    return this.registry.sandboxes
      .flatMap(({ terminals }) => terminals.all)
      .find(({ info }) => info.id === id);
  }

  terminal(id: string): Terminal {
    const terminal = this.findTerminal(id);
    if (!terminal) throw new SandpiperError('not-found', 'That terminal has ended.');
    return terminal;
  }

  mountedFolder(client: Client, name: string): MountedFolder {
    return new MountedFolder(this.registry.get(name), client.watched.has(name.toLowerCase()));
  }

  dropUnwatchedMounts(): void {
    for (const sandbox of this.registry.sandboxes) {
      if (this.clients.watching(sandbox).length === 0) sandbox.mount.clear();
    }
  }

  withoutSecrets(error: unknown): Error {
    if (error instanceof FileError) return error;
    if (!(error instanceof SandpiperError))
      this.log.write(`Unexpected: ${error instanceof Error ? error.stack : String(error)}`);
    const { code = 'failed', keyFor } = error instanceof SandpiperError ? error : {};
    return new SandpiperError(code, this.environment.redact(messageOf(error)), { keyFor });
  }

  stop(): Promise<void> {
    return (this.stopping ??= this.putEverythingAway());
  }

  private sweep(): Promise<void> {
    return (this.sweeping ??= retryTombstones(this.registry).finally(() => (this.sweeping = undefined)));
  }

  private async putEverythingAway(): Promise<void> {
    this.clients.tell('stopping');
    clearInterval(this.retrying);
    const puttingAway = [...this.registry.sandboxes, ...this.registry.tombstones].map(async (sandbox) => {
      sandbox.firstBoot?.controller.abort(cancelled());
      await sandbox.firstBoot?.done;
      await putAway(sandbox);
    });
    await atMost(PUT_AWAY_MS, Promise.allSettled(puttingAway));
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
      this.registry.sandboxes.some(
        ({ awaitsWindow, busy, ports }) => awaitsWindow || busy || ports.isForwarding,
      );
    clearTimeout(this.lingering);
    this.lingering = setTimeout(() => (isNeeded() ? this.lingerOrStay() : void this.stop()), LINGER_MS);
  }
}
