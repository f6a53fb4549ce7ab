import type { Capability } from '../../sandbox/capabilities';
import type { Environment, Provider, SandboxRef } from '../../sandbox/provider';
import type { RecordChange, SandboxRecord } from './record';
import type { Job, SandboxSession } from './session';
import type { Task } from './task';

export interface LogLines {
  readonly write: (line: string) => void;
  text(lines?: number): string;
}

/** What may be done while no other operation can begin. It is void once the lock is released. */
export interface LockedSandbox {
  wake(task: Task): Promise<SandboxSession>;
  pause(): Promise<void>;
}

/** All that a feature may know of a sandbox, or do with it. It can neither set its state nor delete it. */
export interface SandboxContext {
  readonly name: string;
  /** Where its state is kept. It is removed with the sandbox. */
  readonly folder: string;
  readonly ref: SandboxRef;
  readonly provider: Pick<
    Provider,
    | 'id'
    | 'keepsHome'
    | 'isOwnProcess'
    | 'losesUnflushedWrites'
    | 'allowHosts'
    | 'templates'
    | 'diskUse'
    | 'placeFolder'
  >;
  readonly record: Readonly<SandboxRecord>;
  update(change: RecordChange): Promise<void>;
  /** That of the client that booted it or, after a restart, that first found it. */
  readonly environment: Environment;

  /** Destroyed or given up: nothing may start in it any more. */
  readonly gone: boolean;
  /** An operation holds its lock, or waits for it. */
  readonly busy: boolean;
  /** Why its programs stand still or are about to, and so print nothing. */
  readonly frozenFor: 'pause' | 'checkpoint' | 'rollback' | undefined;
  /** Set from the first step of its first boot until the first sync has ended. Never rejects. */
  readonly firstBoot: Promise<void> | undefined;

  readonly session: SandboxSession | undefined;
  /** The session, if it can be used right now. */
  readonly readySession: SandboxSession | undefined;
  /** Waits for the lock, and wakes the sandbox if need be. */
  use(task?: Task): Promise<SandboxSession>;
  /** Settles once it is not busy. */
  unlocked(): Promise<void>;
  /** Input waits meanwhile. `signal` ends the wait for the lock. */
  exclusively<T>(work: (locked: LockedSandbox) => Promise<T>, signal?: AbortSignal): Promise<T>;
  /** Throws `unsupported`, with the reason. `action` completes "it cannot …". */
  require(capability: Capability, action: string): Promise<void>;

  readonly lastUsed: number;
  /** Counts as use, which keeps it from being paused. */
  readonly touch: () => void;
  readonly expiresAt: number | undefined;
  /** Pushes `expiresAt` back. Returns the provider's warning, if it has one. */
  renew(): Promise<string | undefined>;

  /** The start of the tree id of all that we start in it. */
  readonly tree: string;
  readonly jobs: Job[];
  /** What a terminal or a command is started with. */
  variablesFor(job: string): Record<string, string>;

  readonly log: LogLines;
  /** For a step whose failure is only logged. Returns whether it worked. */
  attempt(what: string, step: () => unknown): Promise<boolean>;
  /** Tells the windows that what they show of it has changed. */
  readonly changed: () => void;
}
