import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import { hasForegroundJob, helperTree, isShell, listProcesses } from '../../processes/process-table';

const LONGEST_INTERVAL_MS = 30_000;
const SHORTEST_INTERVAL_MS = 250;

/** For as long as a session is open: renews a sandbox that is in use, and pauses one that is not. */
export class IdleMonitor implements Disposable {
  private timer?: NodeJS.Timeout;
  private disposed = false;
  private lastWarning?: string;

  constructor(
    private readonly sandbox: SandboxContext,
    private readonly session: SandboxSession,
    private readonly warn: (message: string) => void,
  ) {
    this.schedule(0);
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
  }

  private get idleMs(): number {
    return this.sandbox.record.idleMinutes * 60_000 || Infinity;
  }

  private get seemsIdle(): boolean {
    const { jobs, firstBoot, lastUsed } = this.sandbox;
    return jobs.every((job) => job.isShell) && !firstBoot && Date.now() - lastUsed >= this.idleMs;
  }

  private schedule(milliseconds: number): void {
    this.timer = setTimeout(() => {
      void this.sandbox
        .attempt('look after the sandbox', () => this.check())
        .then(() => {
          const timeLeft = (this.sandbox.expiresAt ?? Infinity) - Date.now();
          const next = Math.min(LONGEST_INTERVAL_MS, this.idleMs / 3, timeLeft > 0 ? timeLeft / 3 : Infinity);
          if (!this.disposed) this.schedule(Math.max(next, SHORTEST_INTERVAL_MS));
        });
    }, milliseconds);
  }

  private async check(): Promise<void> {
    const { sandbox, session } = this;
    if (this.seemsIdle && sandbox.jobs.length > 0) {
      const table = await listProcesses(session);
      if (sandbox.jobs.some((job) => hasForegroundJob(table, job))) sandbox.touch();
    }
    if (!this.seemsIdle) return this.renew();
    if (!session.capabilities.pause.available || (await this.isKeptAwake())) return;
    await sandbox.exclusively(async (locked) => {
      if (this.disposed || !this.seemsIdle) return;
      sandbox.log.write('Pausing, since it is idle.');
      await locked.pause();
    });
  }

  /** A shell that waits is no program, unless it runs a script that a terminal or a command has started. */
  private async isKeptAwake(): Promise<boolean> {
    const { provider, jobs, tree } = this.sandbox;
    const { isOwnProcess } = provider;
    if (!isOwnProcess) return false;
    const programs = (await listProcesses(this.session, tree)).filter((process) =>
      process.inTree
        ? !jobs.some(({ pid }) => pid === process.pid)
        : !isShell(process) && !isOwnProcess(process),
    );
    if (programs.length === 0) return false;
    const helpers = (await listProcesses(this.session, helperTree(tree))).filter(({ inTree }) => inTree);
    return programs.some((program) => !helpers.some(({ pid }) => pid === program.pid));
  }

  private async renew(): Promise<void> {
    const warning = await this.sandbox.renew();
    if (warning && !this.lastWarning) this.warn(`${this.sandbox.name}: ${warning}`);
    this.lastWarning = warning;
  }
}
