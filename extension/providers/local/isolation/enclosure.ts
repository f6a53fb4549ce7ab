// All that surrounds one run under bubblewrap: its filter, the proof of its isolation, and its limits.
import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { linuxProcess, listProcesses } from '../../../host/process-table';
import type { Sandbox } from '../../../sandbox/provider';
import { megabytes } from '../../../sandbox/text';
import { processCeiling } from '../limits/backstop';
import { type Cgroup, enterCgroup } from '../limits/cgroup';
import { spawnWithNotices } from '../limits/notices';
import { Watchdog } from '../limits/watchdog';
import type { Limits } from '../options';
import { breachIn, type Canary } from './canary';
import { DESCRIPTOR } from './descriptors';
import type { Enclosure } from './isolator';

export interface EnclosurePlan {
  canary: Canary;
  filter: Buffer | undefined;
  limits: Limits;
  hasRlimit: boolean;
  sizesFolders: boolean;
  opensLowPorts: boolean;
  /** For the log, once the isolation is proved. */
  description: string[];
}

export class NamespaceEnclosure implements Enclosure {
  /** The pipes that bubblewrap is to be started with, after its standard streams. */
  static pipes({ filter, opensLowPorts }: EnclosurePlan): ('pipe' | 'ignore')[] {
    return ['pipe', 'pipe', opensLowPorts ? 'pipe' : 'ignore', filter ? 'pipe' : 'ignore'];
  }

  private readonly started: Promise<{ first: number; agent?: number; cgroup: Cgroup } | undefined>;
  private readonly report: Promise<string>;
  private watchdog: Watchdog | undefined;

  constructor(
    bubblewrap: ChildProcess,
    private readonly plan: EnclosurePlan,
    private readonly log: (line: string) => void,
  ) {
    const pipe = (descriptor: number) =>
      (bubblewrap.stdio[descriptor] as Duplex).on('error', () => undefined);
    const read = (descriptor: number) => text(pipe(descriptor)).catch(() => '');
    if (plan.opensLowPorts) pipe(DESCRIPTOR.lowestPort).resume().end('0');
    if (plan.filter) pipe(DESCRIPTOR.filter).resume().end(plan.filter);
    this.report = read(DESCRIPTOR.report);
    this.started = read(DESCRIPTOR.info).then(async (info) => {
      const first = Number(/"child-pid": *(\d+)/.exec(info)?.[1]);
      if (!first) return undefined;
      // A move between groups is slow, so it happens while the agent loads. Nothing else runs there before `seal`.
      const agent = await firstChild(first);
      const ceilings = { ...plan.limits, processes: processCeiling(plan.limits.processes) };
      return { first, agent, cgroup: await enterCgroup(agent ? [first, agent] : [], ceilings) };
    });
  }

  /** Call it when the agent has answered. Returns what the sandbox reached, or else starts to enforce its limits. */
  async seal(): Promise<string | undefined> {
    const { canary, limits, description } = this.plan;
    const [report, started] = await Promise.all([this.report, this.started]);
    canary.close();
    const breach = breachIn(report);
    if (breach || !started?.agent) return breach ?? "this computer's processes";
    this.watchdog = new Watchdog({ ...started, agent: started.agent, limits, log: this.log });
    for (const line of [...description, this.describeLimits(started.cgroup)]) this.log(line);
    return undefined;
  }

  watched(sandbox: Sandbox): Sandbox {
    return this.watchdog ? { ...sandbox, spawn: spawnWithNotices(sandbox, this.watchdog) } : sandbox;
  }

  /** Call it when bubblewrap has ended. Settles once every process of the namespace has. */
  async dispose(): Promise<void> {
    this.plan.canary.close();
    await this.watchdog?.stop();
    const started = await this.started;
    // The kernel lets a namespace's first process end only after all the others.
    while (started && linuxProcess(started.first)) await sleep(5);
    started?.cgroup.remove();
  }

  private describeLimits({ limitsMemory, limitsProcesses }: Cgroup): string {
    const { limits, hasRlimit, sizesFolders } = this.plan;
    const backstop = limitsProcesses ? ' and a cgroup' : hasRlimit ? ' and an rlimit' : ' alone';
    const watched = this.watchdog?.countsTemporaryFiles ? 'alone' : 'that does not see temporary files';
    const parts = [
      `${megabytes(limits.memoryBytes)} of memory, by ${limitsMemory ? 'a cgroup' : `a watchdog ${watched}`}`,
      `${limits.processes.toLocaleString('en')} processes and threads, by a watchdog${backstop}`,
      sizesFolders
        ? `${megabytes(limits.tmpBytes)} in each temporary folder`
        : 'no size for temporary folders, since this bubblewrap is setuid or older than 0.7',
    ];
    return `Limits: ${parts.join('; ')}. CPU and disk are not limited.`;
  }
}

/** Waits for a process to have a child. Undefined if it ends first. */
async function firstChild(parent: number): Promise<number | undefined> {
  for (; linuxProcess(parent); await sleep(2)) {
    let child: number | undefined;
    try {
      child = parseInt(readFileSync(`/proc/${parent}/task/${parent}/children`, 'latin1'));
    } catch {
      // Not every kernel is built with that file.
      child = listProcesses().find((row) => row.parent === parent)?.pid;
    }
    if (child) return child;
  }
  return undefined;
}
