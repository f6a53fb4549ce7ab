import pLimit from 'p-limit';
import type { SandboxInfo } from '../../../client/model';
import type { RunningScreen, ScreenSize } from '../../../client/screen';
import { SandpiperError } from '../../../sandbox/errors';
import { untilCancelled } from '../../../sandbox/waiting';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import { ScreenConnection } from './connection';
import { Display, type StartedDisplay } from './display';
import { findRemedy, notLinux, type Remedy } from './packages';

const DEFAULT_SIZE = { width: 1280, height: 800 };

type Sandbox = Pick<
  SandboxContext,
  'name' | 'record' | 'update' | 'tree' | 'provider' | 'use' | 'touch' | 'attempt' | 'changed'
>;

/** One sandbox's screen. Once started, it is started again with the sandbox, until it is stopped. */
export class Screen implements SandboxPart {
  /** Two lists of actions must not mix. */
  readonly actInTurn = pLimit(1);
  private readonly inTurn = pLimit(1);
  private started: StartedDisplay | undefined;
  private link: { session: SandboxSession; connection: ScreenConnection } | undefined;

  constructor(private readonly sandbox: Sandbox) {}

  /** Not before it runs: with a DISPLAY that leads nowhere, programs fail that would have done without one. */
  get variables(): Record<string, string> | undefined {
    return this.started?.variables;
  }

  get info(): Pick<SandboxInfo, 'display'> {
    return this.started ? { display: this.started.variables.DISPLAY } : {};
  }

  async attach(session: SandboxSession): Promise<Disposable> {
    if (this.sandbox.record.screen)
      await this.sandbox.attempt('start the screen', () => this.startDisplay(session));
    return { dispose: () => this.disconnect() };
  }

  async willDestroy(session: SandboxSession): Promise<void> {
    const { record, tree } = this.sandbox;
    const outlivesIt = !this.ownsSystem || record.adopted !== undefined;
    if (record.screen && outlivesIt) await new Display(session, tree).stop();
  }

  /** Wakes the sandbox and starts the screen, if need be. Undefined if the programs for it are missing. */
  async open(task: Task): Promise<ScreenConnection | undefined> {
    const session = await this.sandbox.use(task);
    this.sandbox.touch();
    if (!this.started) task.progress('Starting the screen');
    return untilCancelled(this.connect(session), task.signal);
  }

  connect(session: SandboxSession): Promise<ScreenConnection | undefined> {
    return this.inTurn(async () => {
      const { link } = this;
      if (link?.session === session && !link.connection.rfb.closed.aborted) return link.connection;
      const started = await this.startDisplay(session);
      if (!started) return undefined;
      const connection = await ScreenConnection.open(new Display(session, this.sandbox.tree), started);
      this.link = { session, connection };
      return connection;
    });
  }

  async describe({ rfb }: ScreenConnection, size?: ScreenSize): Promise<RunningScreen> {
    await (size ? rfb.resize(size) : rfb.refresh());
    const { started } = this;
    if (!started) throw new SandpiperError('unavailable', 'The screen was stopped meanwhile.');
    if (size && (size.width !== rfb.size.width || size.height !== rfb.size.height))
      throw new SandpiperError('failed', `The screen did not take the size ${size.width}x${size.height}.`);
    if (size) await this.sandbox.update(() => ({ screen: size }));
    const unmanaged =
      'It has no window manager, so keys go to the window under the pointer. Install openbox, and stop and start the screen.';
    return { ...rfb.size, variables: started.variables, notes: started.hasWindowManager ? [] : [unmanaged] };
  }

  async remedy(task: Task): Promise<Remedy> {
    return findRemedy(await this.sandbox.use(task), this.sandbox.name, this.ownsSystem);
  }

  async stop(task: Task): Promise<void> {
    if (!this.sandbox.record.screen) return;
    const session = await this.sandbox.use(task);
    await this.inTurn(async () => {
      this.setStarted(undefined);
      this.disconnect();
      await new Display(session, this.sandbox.tree).stop();
      await this.sandbox.update(() => ({ screen: undefined }));
    });
  }

  private get ownsSystem(): boolean {
    return this.sandbox.record.isolated && !this.sandbox.provider.keepsHome;
  }

  private async startDisplay(session: SandboxSession): Promise<StartedDisplay | undefined> {
    const { sandbox } = this;
    if (!session.sandbox.posix) throw new SandpiperError('unsupported', notLinux(sandbox.name));
    const size = sandbox.record.screen ?? DEFAULT_SIZE;
    let started: StartedDisplay | undefined;
    try {
      started = await new Display(session, sandbox.tree).start(size);
    } finally {
      this.setStarted(started);
    }
    if (started && !sandbox.record.screen) await sandbox.update(() => ({ screen: size }));
    return started;
  }

  private setStarted(started: StartedDisplay | undefined): void {
    this.started = started;
    this.sandbox.changed();
  }

  private disconnect(): void {
    this.link?.connection.rfb.close();
    this.link = undefined;
  }
}
