import type { HostProcess } from '../../../host/process';
import { listProcesses, type ProcessRow } from '../../../host/process-table';
import { killWindowsTree } from '../../../host/windows-signals';

/** How soon an empty session is forgotten, which must be before its number goes to a stranger. */
const PRUNE_MS = 5000;
/** A process may fork while it is being killed, so killing is repeated, but not for ever. */
const MAX_ROUNDS = 20;

/** Remembers the sessions that the agent has started, to end them where no namespace does. */
export class Sessions {
  private readonly leaders = new Set<number>();
  /** Those whose leader has ended. They can empty without the agent hearing of it. */
  private readonly orphaned = new Set<number>();
  private pruning: NodeJS.Timeout | undefined;

  add({ pid, ended }: HostProcess): void {
    this.leaders.add(pid);
    this.orphaned.delete(pid);
    void ended.then(() => {
      if (process.platform === 'win32') return void this.leaders.delete(pid);
      this.orphaned.add(pid);
      this.pruneLater();
    });
  }

  killAll(): void {
    if (process.platform === 'win32') return this.leaders.forEach((pid) => killWindowsTree(pid));
    const killed = new Set<number>();
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const found = this.members(listProcesses()).filter((pid) => !killed.has(pid));
      if (found.length === 0) return;
      for (const pid of found) {
        killed.add(pid);
        try {
          process.kill(pid, 'SIGKILL');
        } catch {
          // It has gone by itself.
        }
      }
    }
  }

  /** Those in one of the sessions, and their descendants. */
  private members(table: ProcessRow[]): number[] {
    const members = new Set(table.filter(({ session }) => this.leaders.has(session)).map(({ pid }) => pid));
    for (const member of members) {
      for (const { pid, parent } of table) if (parent === member) members.add(pid);
    }
    return [...members];
  }

  private pruneLater(): void {
    this.pruning ??= setTimeout(() => {
      this.pruning = undefined;
      const inUse = new Set(listProcesses().map(({ session }) => session));
      for (const session of this.orphaned) {
        if (inUse.has(session)) continue;
        this.orphaned.delete(session);
        this.leaders.delete(session);
      }
      if (this.orphaned.size > 0) this.pruneLater();
    }, PRUNE_MS).unref();
  }
}
