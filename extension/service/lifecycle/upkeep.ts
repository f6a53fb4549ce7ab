import type { ManagedSandbox } from '../managed-sandbox';
import { hasForegroundJob, listProcesses } from '../processes/process-table';
import type { Link } from './link';
import { pauseInTurn } from './pause';

const LONGEST_INTERVAL_MS = 30_000;
const SHORTEST_INTERVAL_MS = 250;

/** For as long as a link is open: renews a sandbox that is in use, and pauses one that is not. */
export class Upkeep {
  private readonly since = Date.now();
  private timer?: NodeJS.Timeout;
  private disposed = false;
  private lastWarning?: string;

  constructor(
    private readonly sandbox: ManagedSandbox,
    private readonly link: Link,
  ) {
    this.schedule(0);
  }

  get ageMs(): number {
    return Date.now() - this.since;
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
  }

  private get idleMs(): number {
    return this.sandbox.record.idleMinutes * 60_000 || Infinity;
  }

  private get seemsIdle(): boolean {
    const { commands, firstBoot, lastUsed } = this.sandbox;
    return commands.size === 0 && !firstBoot && Date.now() - lastUsed >= this.idleMs;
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
    const { sandbox, link } = this;
    if (this.seemsIdle && sandbox.terminals.jobs.length > 0) {
      const table = await listProcesses(link);
      if (sandbox.terminals.jobs.some((job) => hasForegroundJob(table, job))) sandbox.touch();
    }
    if (!this.seemsIdle) return this.renew();
    if (!link.capabilities.pause.available) return;
    await sandbox.exclusively(async () => {
      if (this.disposed || !this.seemsIdle) return;
      sandbox.log.write('Pausing, since it is idle.');
      await pauseInTurn(sandbox);
    });
  }

  private async renew(): Promise<void> {
    const { sandbox } = this;
    const renewal = await sandbox.provider.renew?.(sandbox.ref);
    if (!renewal) return;
    sandbox.expiresAt = renewal.expiresAt;
    sandbox.surroundings.onDidChange();
    if (renewal.warning && !this.lastWarning)
      sandbox.surroundings.warn(`${sandbox.name}: ${renewal.warning}`);
    this.lastWarning = renewal.warning;
  }
}
