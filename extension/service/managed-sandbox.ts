import path from 'node:path';
import pLimit from 'p-limit';
import type { DisplayState, FileEvent } from '../client/api';
import type { NetworkAnswer } from '../client/work-api';
import { messageOf } from '../sandbox/errors';
import type { Operation, Provider, SandboxRef } from '../sandbox/provider';
import { writeStored } from '../sandbox/stored';
import { NextChange, untilAborted } from '../sandbox/waiting';
import { Connection } from './lifecycle/connection';
import { Log } from './log';
import { MountWatcher } from './mount/mount-watcher';
import type { Outside } from './network/gate';
import type { Grants } from './network/grants';
import { Ports } from './network/ports';
import { SandboxNetwork } from './network/sandbox-network';
import { TREE_VARIABLE, type Job } from './processes/process-table';
import { RECORD_FILE, RECORD_FORMAT, type SandboxRecord } from './registry/record';
import { SyncedFolder, type SharedFolders } from './synced-folder';
import type { Task } from './task';
import { Terminals } from './terminals/terminals';

/** What a sandbox needs of the service around it. */
export interface Surroundings {
  bundles: string;
  sharedFolders: SharedFolders;
  grants: Grants;
  outside: Outside;
  askNetwork: (sandbox: ManagedSandbox, host: string) => Promise<NetworkAnswer | undefined>;
  hasWindow: () => boolean;
  environment: () => Readonly<Record<string, string | undefined>>;
  redact: (text: string) => string;
  onDidChange: () => void;
  onDidLog: (name: string, line: string) => void;
  onDidChangeFiles: (sandbox: ManagedSandbox, events: FileEvent[]) => void;
  warn: (message: string) => void;
  log: (line: string) => void;
}

/** One sandbox and all that the service keeps for it. The steps of its life are in lifecycle/. */
export class ManagedSandbox {
  readonly log: Log;
  readonly connection: Connection;
  readonly terminals: Terminals;
  readonly commands = new Set<Job>();
  readonly mount: MountWatcher;
  readonly network = new SandboxNetwork(this);
  readonly ports = new Ports(this);
  readonly sync?: SyncedFolder;

  state: DisplayState = 'unreachable';
  detail?: string;
  expiresAt?: number;
  lastUsed = Date.now();
  /** Set from the first step of its first boot until the first sync has ended. `done` never rejects. */
  firstBoot?: { controller: AbortController; done: Promise<void> };
  /** Why it is a tombstone, if it is one. */
  tombstone?: string;
  /** Saved for a window's reload, and to be continued when a window connects. */
  awaitsWindow = false;

  private retired = false;
  private readonly lifecycle = pLimit(1);
  private readonly storing = pLimit(1);
  private operations = 0;
  private readonly operationEnded = new NextChange();

  constructor(
    public record: SandboxRecord,
    readonly folder: string,
    readonly provider: Provider,
    readonly surroundings: Surroundings,
  ) {
    this.log = new Log(path.join(folder, 'sandbox.log'), surroundings.redact, (line) =>
      surroundings.onDidLog(this.name, line),
    );
    this.connection = new Connection(this);
    this.terminals = new Terminals(this);
    this.mount = new MountWatcher((events) => surroundings.onDidChangeFiles(this, events));
    this.sync = record.sync && new SyncedFolder(this, record.sync);
  }

  get name(): string {
    return this.record.name;
  }

  get ref(): SandboxRef {
    const { identity, name, options, id } = this.record;
    return { identity, name, options, id, folder: path.join(this.folder, 'provider') };
  }

  /** The start of the tree id of all that we start in it. */
  get tree(): string {
    return this.record.tree ?? this.record.identity;
  }

  /** What a terminal or a command is started with. */
  variablesFor(job: string): Record<string, string> {
    return { ...this.network.variables, [TREE_VARIABLE]: `${this.tree}/${job}` };
  }

  /** Destroyed or given up: nothing may start in it any more. */
  get gone(): boolean {
    return this.retired || this.tombstone !== undefined;
  }

  get busy(): boolean {
    return this.operations > 0;
  }

  /** The processes that we started, each the leader of a session. */
  get jobs(): Job[] {
    return [...this.terminals.jobs, ...this.commands];
  }

  /** Runs a lifecycle operation once the earlier ones have ended. Input waits meanwhile. `signal` ends the wait. */
  async exclusively<T>(operation: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    let begun = false;
    this.operations++;
    const result = this.lifecycle(() => {
      signal?.throwIfAborted();
      begun = true;
      return operation();
    }).finally(() => {
      this.operations--;
      this.operationEnded.announce();
      this.surroundings.onDidChange();
    });
    return signal
      ? untilAborted(result, signal).catch((error: Error) => (begun ? result : Promise.reject(error)))
      : result;
  }

  /** Settles when no lifecycle operation runs or waits. */
  async idle(): Promise<void> {
    while (this.busy) await this.operationEnded.wait();
  }

  operation(task: Task): Operation {
    return {
      signal: task.signal,
      log: this.log.write,
      progress: (message) => {
        this.show(this.state, message);
        task.progress(message);
      },
    };
  }

  show(state: DisplayState, detail?: string): void {
    this.state = state;
    this.detail = detail && this.surroundings.redact(detail);
    this.surroundings.onDidChange();
  }

  readonly touch = (): void => {
    this.lastUsed = Date.now();
  };

  /** The record in memory changes only once the stored one has. */
  store(change: Partial<SandboxRecord>): Promise<void> {
    return this.storing(async () => {
      if (this.retired) return;
      const record = { ...this.record, ...change };
      await writeStored(path.join(this.folder, RECORD_FILE), RECORD_FORMAT, record);
      this.record = record;
    });
  }

  /** For a step whose failure must not hide an earlier one, or stop what follows. Returns whether it worked. */
  async attempt(what: string, step: () => unknown): Promise<boolean> {
    try {
      await step();
      return true;
    } catch (error) {
      this.log.write(`Could not ${what}: ${messageOf(error)}`);
      return false;
    }
  }

  /** After this, nothing writes to its folder. */
  async retire(): Promise<void> {
    await this.storing(() => (this.retired = true));
    this.log.close();
  }
}
