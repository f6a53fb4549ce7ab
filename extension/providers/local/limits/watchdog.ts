// Holds a sandbox to its limits from outside, where its code cannot stop it, and says what was ended and why.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../sandbox/errors';
import { count, megabytes, printable } from '../../../sandbox/text';
import type { Limits } from '../options';
import type { Cgroup } from './cgroup';
import { Inside } from './inside';
import { descendantsOf, readShare, readUsage, total, type Usage } from './usage';
import { memoryVictims, stormVictims, threadsOf } from './victims';

/** A program can take about a gigabyte in the shorter time. The longer keeps an idle or a crowded sandbox cheap. */
const INTERVAL_MS = { shortest: 250, longest: 1000 };
/** It waits this many times as long as a look took. */
const REST_FACTOR = 20;
/** Bubblewrap's first process, and the agent. */
const OWN_PROCESSES = 2;
/** A sandbox that is still over a limit after so many looks in a row is stopped whole. */
const MAX_STRIKES = 20;

export interface Watched {
  /** The namespace's first process and the agent, as this computer numbers them. */
  first: number;
  agent: number;
  limits: Limits;
  cgroup: Cgroup;
  log: (line: string) => void;
}

export class Watchdog {
  private readonly inside: Inside | undefined;
  private readonly stopping = new AbortController();
  private readonly finished: Promise<void>;
  private memoryKills = 0;
  private notice: { text: string } | undefined;

  constructor(private readonly watched: Watched) {
    this.inside = Inside.open(watched.first);
    this.finished = this.watch();
  }

  get countsTemporaryFiles(): boolean {
    return this.inside !== undefined;
  }

  /** The last thing that it had to say. Each time is a new object. */
  latestNotice(): { text: string } | undefined {
    const kills = this.watched.cgroup.memoryKills();
    if (kills > this.memoryKills) {
      const ended = count(kills - this.memoryKills, 'program');
      this.memoryKills = kills;
      this.announce('memoryMB', `the kernel ended ${ended}`);
    }
    return this.notice;
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.finished;
    this.latestNotice();
    this.inside?.close();
  }

  private async watch(): Promise<void> {
    const { signal } = this.stopping;
    let [interval, strikes] = [INTERVAL_MS.shortest, 0];
    for (;;) {
      await sleep(interval, undefined, { signal, ref: false }).catch(() => undefined);
      if (signal.aborted) return;
      try {
        const began = performance.now();
        this.latestNotice();
        // The sandbox's own /proc is much shorter than this computer's.
        const rows = this.inside ? await readUsage(this.inside.proc) : await this.descendants();
        const exceeded = (await this.endStorm(rows)) ?? (await this.endHog(rows));
        const rest = rows.length > OWN_PROCESSES ? (performance.now() - began) * REST_FACTOR : Infinity;
        interval = Math.min(Math.max(rest, INTERVAL_MS.shortest), INTERVAL_MS.longest);

        strikes = exceeded ? strikes + 1 : 0;
        if (exceeded) interval = INTERVAL_MS.shortest;
        if (exceeded && strikes >= MAX_STRIKES) this.endSandbox(exceeded);
      } catch (error) {
        this.watched.log(`The sandbox's limits could not be checked: ${messageOf(error)}`);
        interval = INTERVAL_MS.longest;
      }
    }
  }

  private async endStorm(rows: Usage[]): Promise<'processes' | undefined> {
    const { processes } = this.watched.limits;
    if (threadsOf(rows) <= processes) return undefined;
    const { agent, others } = await this.members();
    const victims = stormVictims(others, processes);
    const spared = new Set(others.filter((row) => row.leadsTerminal).map((row) => row.group)).add(
      agent?.group ?? 0,
    );
    if (victims.length > 0)
      this.announce('processes', `${victims.length.toLocaleString('en')} of them were ended`);
    // A signal to a group also catches what is being forked just then.
    const groups = new Set(
      victims.map((row) => row.group).filter((group) => group > 1 && !spared.has(group)),
    );
    for (const group of groups) kill(-group);
    for (const { pid, group } of victims) if (!groups.has(group)) kill(pid);
    return 'processes';
  }

  private async endHog(rows: Usage[]): Promise<'memoryMB' | undefined> {
    const { limits, cgroup } = this.watched;
    if (cgroup.limitsMemory) return undefined;
    const scratch = this.inside?.scratchBytes() ?? 0;
    if (scratch + total(rows, (row) => row.memory) <= limits.memoryBytes) return undefined;

    const { agent, others } = await this.members();
    const measured: Usage[] = [];
    let [own, shared] = [agent?.memory ?? 0, 0];
    for (const row of others) {
      const share = await readShare(row);
      own += share.own;
      shared += share.shared;
      measured.push({ ...row, memory: share.own + share.shared });
    }
    // Shared memory is mostly files in /dev/shm, which must not count twice.
    const excess = own + Math.max(shared, scratch) - limits.memoryBytes;
    if (excess <= 0) return undefined;
    const victims = memoryVictims(measured, excess);
    const [largest] = victims;
    if (!largest) this.endSandbox('memoryMB');
    else {
      const more = victims.length > 1 ? ` and ${victims.length - 1} more were` : ' was';
      this.announce('memoryMB', `${printable(JSON.stringify(largest.name))}${more} ended`);
      for (const { pid } of victims) kill(pid);
    }
    return 'memoryMB';
  }

  /** As this computer numbers them. Orphans go to the first process, so all of them descend from it. */
  private async descendants(): Promise<Usage[]> {
    return descendantsOf(this.watched.first, await readUsage('/proc'));
  }

  private async members(): Promise<{ agent?: Usage; others: Usage[] }> {
    const all = await this.descendants();
    const isAgent = ({ pid }: Usage) => pid === this.watched.agent;
    return { agent: all.find(isAgent), others: all.filter((row) => !isAgent(row)) };
  }

  private endSandbox(option: 'memoryMB' | 'processes'): void {
    if (this.stopping.signal.aborted) return;
    this.announce(option, 'it was stopped, with its files kept');
    this.stopping.abort();
    kill(this.watched.first);
  }

  private announce(option: 'memoryMB' | 'processes', outcome: string): void {
    const { limits, log } = this.watched;
    const limit =
      option === 'memoryMB'
        ? `${megabytes(limits.memoryBytes)} of memory`
        : `${limits.processes.toLocaleString('en')} processes and threads`;
    const text =
      `The sandbox went over its limit of ${limit}, so ${outcome}. ` +
      `For more, give "-o ${option}=N" when it next starts, or set sandpiper.local.${option} for new sandboxes.`;
    this.notice = { text };
    log(text);
    if (!this.stopping.signal.aborted) this.inside?.broadcast(`sandpiper: ${text}`);
  }
}

function kill(target: number): void {
  try {
    process.kill(target, 'SIGKILL');
  } catch {
    // It has gone by itself.
  }
}
