import { linkClosed, startCancelled } from '../../sandbox/errors';
import { type LaunchSite, planLaunch } from '../../sandbox/launch';
import type { SandboxProcess, SpawnRequest } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { atMost, withAbortListener } from '../../sandbox/waiting';
import type { ControlShell } from './control-shell';
import type { Gateway } from './gateway';
import { GatewayProcess } from './process';

/** Closing waits this long for starts that are under way, since the control shell can only end what it knows of. */
const STARTS_MS = 5000;

/** A link without the agent: each process has a gateway's program of its own. */
export class GatewaySandbox implements Sandbox {
  readonly root: string;
  readonly shell: readonly string[];
  readonly posix = true;
  private readonly closing = new AbortController();
  private readonly processes = new Set<GatewayProcess>();
  private readonly starts = new Set<Promise<unknown>>();
  private finished?: Promise<void>;

  readonly closed = this.closing.signal;

  constructor(
    private readonly gateway: Gateway,
    private readonly controlShell: ControlShell,
    private readonly site: LaunchSite & { shell: string },
  ) {
    this.root = site.root;
    this.shell = [site.shell];
    const lose = () => {
      this.closing.abort(controlShell.closed.reason);
      this.detachAll();
    };
    if (controlShell.closed.aborted) lose();
    controlShell.closed.addEventListener('abort', lose);
  }

  async spawn(request: SpawnRequest): Promise<SandboxProcess> {
    const { signal } = request;
    this.throwIfCancelled(signal);
    // A cancelled start goes on until its process is known, and so can be ended.
    const start = this.start(request);
    this.starts.add(start);
    return new Promise<SandboxProcess>((resolve, reject) => {
      void withAbortListener(
        signal,
        () => reject(startCancelled()),
        () => start.then(resolve, reject),
      ).finally(() => this.starts.delete(start));
    });
  }

  close(): Promise<void> {
    return (this.finished ??= this.finish());
  }

  private async finish(): Promise<void> {
    this.closing.abort(linkClosed());
    await atMost(STARTS_MS, Promise.allSettled(this.starts));
    this.detachAll();
    await this.controlShell.close();
  }

  private async start(request: SpawnRequest): Promise<SandboxProcess> {
    const launch = planLaunch(request, this.site);
    const process = await GatewayProcess.open(this.gateway, this.controlShell, launch, request.terminal);
    this.processes.add(process);
    void process.ended.then(() => this.processes.delete(process));
    try {
      this.throwIfCancelled(request.signal);
      await process.start();
      this.throwIfCancelled(request.signal);
      return process;
    } catch (error) {
      if (process.pid) await process.signal('SIGKILL').catch(() => undefined);
      process.dispose();
      throw error;
    }
  }

  private throwIfCancelled(signal: AbortSignal | undefined): void {
    this.closed.throwIfAborted();
    if (signal?.aborted) throw startCancelled();
  }

  private detachAll(): void {
    for (const process of this.processes) process.detach();
  }
}
