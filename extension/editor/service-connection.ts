import * as vscode from 'vscode';
import type { FileEvent, SandboxInfo, ServiceState, ServiceStatus } from '../client/api';
import { connectToService, findService } from '../client/connect';
import { sandpiperHome } from '../client/home';
import { watchForService } from '../client/rendezvous';
import type { ClientHandlers, ServiceClient } from '../client/service-client';
import { messageOf } from '../sandbox/errors';
import type { HistoryEntry } from '../sandbox/history';
import { isSameName, count } from '../sandbox/text';
import type { Keys } from './keys';
import { answerQuestion, askAboutHost, inBackground, notify, withProgress } from './messages';
import { Owner } from './owner';
import { showPage } from './page-panel';

/** A service that keeps dying is left dead until the user asks for it. */
const MAX_RESTARTS_PER_MINUTE = 3;

/** This window's connection to the service, and the latest that it has heard from it. */
export class ServiceConnection extends Owner {
  /** Undefined while there is no connection. */
  state: ServiceState | undefined;
  connected: ServiceClient | undefined;

  private readonly stateChanged = this.own(new vscode.EventEmitter<void>());
  private readonly didConnect = this.own(new vscode.EventEmitter<ServiceClient>());
  private readonly logged = this.own(new vscode.EventEmitter<{ name: string; line: string }>());
  private readonly filesChanged = this.own(new vscode.EventEmitter<{ name: string; events: FileEvent[] }>());
  private readonly historyChanged = this.own(
    new vscode.EventEmitter<{ folder: string; deleted: HistoryEntry[] }>(),
  );
  readonly onDidChangeHistory = this.historyChanged.event;
  readonly onDidChangeState = this.stateChanged.event;
  readonly onDidConnect = this.didConnect.event;
  readonly onDidLog = this.logged.event;
  readonly onDidChangeFiles = this.filesChanged.event;

  private connecting: Promise<ServiceClient> | undefined;
  private readonly watched = new Set<string>();
  private restarts: number[] = [];
  private offeredUpgrade = false;
  private disposed = false;

  constructor(
    private readonly installation: string,
    private readonly keys: Keys,
  ) {
    super();
  }

  get sandboxes(): SandboxInfo[] {
    return this.state?.sandboxes ?? [];
  }

  /** Letter case aside, because VS Code folds it in a URI's authority. */
  sandbox(name: string): SandboxInfo | undefined {
    return this.sandboxes.find((sandbox) => isSameName(sandbox.name, name));
  }

  /** Without a service no sandbox is listed, though none is gone. */
  isGone(name: string): boolean {
    return this.state !== undefined && !this.sandbox(name);
  }

  /** Joins the service whenever one runs, whoever started it. */
  async joinWhenRunning(): Promise<void> {
    this.own(watchForService(() => inBackground(() => this.join()), sandpiperHome()));
    await this.join();
  }

  /** Starts the service if need be. `state` is known once this returns. */
  client(): Promise<ServiceClient> {
    this.connecting ??= this.connect().catch((error: unknown) => {
      this.connecting = undefined;
      throw error;
    });
    return this.connecting;
  }

  /** A slow call, with progress that can be cancelled. The state is current when it returns. */
  run<T>(title: string, call: (service: ServiceClient['call'], task: string) => Promise<T>): Promise<T> {
    return withProgress(title, async (options) => {
      const client = await this.client();
      const result = await client.task(options, (task) => call(client.call, task));
      await this.refresh();
      return result;
    });
  }

  async refresh(): Promise<void> {
    this.setState(await (await this.client()).call.state());
  }

  /** Asks for `onDidChangeFiles` about this sandbox. Call it before looking at its files. */
  async watchingFiles(name: string): Promise<ServiceClient> {
    const client = await this.client();
    const identity = this.sandbox(name)?.identity;
    if (identity !== undefined && !this.watched.has(identity)) {
      this.watched.add(identity);
      await client.call.watchFiles(name, true);
    }
    return client;
  }

  override dispose(): void {
    this.disposed = true;
    this.connected?.close();
    super.dispose();
  }

  private async join(): Promise<void> {
    if (this.connecting) return;
    // Held until the real connection stands, because a service without clients may exit.
    const probe = await findService({ installation: this.installation, environment: environmentOfWindow() });
    if (probe) await this.client().finally(() => probe.close());
  }

  private async connect(): Promise<ServiceClient> {
    let stopsOnPurpose = false;
    const client: ServiceClient = await connectToService({
      installation: this.installation,
      environment: environmentOfWindow(),
      handlers: { ...this.handlers(), stopping: () => void (stopsOnPurpose = true) },
      confirmUpgrade: async (status) => this.offerUpgrade(status),
    });
    try {
      await client.call.setKeys(await this.storedKeys());
      this.state = await client.call.state();
    } catch (error) {
      client.close();
      throw error;
    }
    this.connected = client;
    void client.closed.then(() => this.disconnected(stopsOnPurpose));
    if (this.disposed) client.close();
    this.didConnect.fire(client);
    this.stateChanged.fire();
    return client;
  }

  private handlers(): ClientHandlers {
    return {
      stateChanged: (state) => void (this.connected && this.setState(state)),
      logged: (name, line) => this.logged.fire({ name, line }),
      filesChanged: (name, events) => this.filesChanged.fire({ name, events }),
      historyChanged: (folder, deleted) => this.historyChanged.fire({ folder, deleted }),
      warn: (message) => notify('warning', message),
      ask: answerQuestion,
      askNetwork: (name, entry, details) => {
        const { sync, agent } = this.sandbox(name) ?? {};
        return askAboutHost(name, entry, details?.hosts ?? [entry], sync !== undefined && !agent);
      },
      openPage: (request, ticket) =>
        inBackground(async () => showPage(request, await (await this.client()).relayPage(ticket))),
    };
  }

  private async storedKeys(): Promise<Record<string, string>> {
    return this.keys.all().catch((error: unknown) => {
      notify('warning', `Sandpiper could not read its API keys from VS Code: ${messageOf(error)}`);
      return {};
    });
  }

  /** Says no for now: the window works with the older service for as long as the question is open. */
  private offerUpgrade({ version, running, terminals }: ServiceStatus): false {
    if (this.offeredUpgrade) return false;
    this.offeredUpgrade = true;
    const busyWith = running.length ? ` for ${running.join(', ')}` : '';
    notify(
      'info',
      `Sandpiper was updated, but its older service (${version}) is still at work${busyWith}. ` +
        `Restarting it keeps every sandbox's files, and may end ${count(terminals, 'terminal')}.`,
      { 'Restart Service': () => this.restartService(), Later: () => undefined },
    );
    return false;
  }

  private async restartService(): Promise<void> {
    const older = await this.client();
    await Promise.allSettled([older.call.stop(), older.closed]);
    await this.client();
  }

  private disconnected(onPurpose: boolean): void {
    this.connected = this.connecting = undefined;
    this.watched.clear();
    if (this.disposed) return;
    const hadSandboxes = this.sandboxes.length > 0;
    this.setState(undefined);

    this.restarts = this.restarts.filter((time) => Date.now() - time < 60_000);
    if (onPurpose || !hadSandboxes || this.restarts.length >= MAX_RESTARTS_PER_MINUTE) {
      inBackground(() => this.join());
    } else {
      this.restarts.push(Date.now());
      inBackground(() => this.client());
    }
  }

  private setState(state: ServiceState | undefined): void {
    this.state = state;
    this.stateChanged.fire();
  }
}

/** With the proxy that the user has set for VS Code. A workspace's choice does not count. */
function environmentOfWindow(): NodeJS.ProcessEnv {
  const proxy = vscode.workspace.getConfiguration('http').inspect<string>('proxy')?.globalValue;
  return { ...(proxy && { SANDPIPER_PROXY: proxy }), ...process.env };
}
