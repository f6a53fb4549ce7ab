import path from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../sandbox/errors';
import type { Environment, Operation, Provider, SandboxRef } from '../../sandbox/provider';
import { NextChange, untilAborted } from '../../sandbox/waiting';
import type { ProviderAccess } from '../access/provider-access';
import { SandboxAccess } from '../access/sandbox-access';
import type { SandboxPart } from '../contract/part';
import type { RecordChange, SandboxRecord } from '../contract/record';
import type { Job, SandboxSession } from '../contract/session';
import type { Task } from '../contract/task';
import { Log } from '../log';
import { Backoff } from './backoff';
import { RecordStore, type UpdateOptions } from './record';
import type { OwnedSession } from './session';
import { isGone, transition, type Notice, type SandboxState, type Step } from './state';

/** What a sandbox needs of the service around it. */
export interface SandboxHost {
  createParts: (sandbox: SandboxController) => SandboxPart[];
  access: ProviderAccess;
  redact: (text: string) => string;
  onDidChange: () => void;
  onDidLog: (name: string, line: string) => void;
  warn: (message: string) => void;
  log: (line: string) => void;
}

declare const HELD: unique symbol;

/**
 * Proof that its holder has a sandbox's lock, and the only way to take a step or to change the session.
 * Only `exclusively` makes one, and every use of it throws once that operation has ended.
 */
export interface Lock {
  readonly [HELD]: true;
  readonly sandbox: SandboxController;
  step(event: Step): void;
  setSession(session: OwnedSession | undefined): void;
}

type SessionSummary = Pick<SandboxSession, 'capabilities' | 'transport' | 'transportReason'> & {
  root: string;
  posix: boolean;
  /** Why it closed, if it did so by itself. */
  lossReason?: string;
};

/** Owns one sandbox's lock, state, record and session. What is done with them is in operations/. */
export class SandboxController {
  readonly access: SandboxAccess;
  readonly log: Log;
  readonly parts: readonly SandboxPart[];
  readonly backoff = new Backoff();

  expiresAt?: number;
  lastUsed = Date.now();
  /** The call that boots it for the first time, until its first sync has ended. `done` never rejects. */
  firstBoot?: { cancel: (reason: Error) => void; done: Promise<void> };

  #state: SandboxState;
  #session?: OwnedSession;
  #lastSession?: SessionSummary;
  readonly #store: RecordStore;
  readonly #queue = pLimit(1);
  readonly #operationEnded = new NextChange();
  #operations = 0;

  constructor(
    record: SandboxRecord,
    state: SandboxState,
    readonly folder: string,
    provider: Provider,
    readonly host: SandboxHost,
    environment?: Environment,
  ) {
    this.#state = state;
    this.#store = new RecordStore(folder, record);
    this.access = new SandboxAccess(host.access, provider, () => this.record, environment);
    this.log = new Log(path.join(folder, 'sandbox.log'), host.redact, (line) =>
      host.onDidLog(this.name, line),
    );
    this.parts = host.createParts(this);
  }

  get provider(): Provider {
    return this.access.provider;
  }

  get state(): SandboxState {
    return this.#state;
  }

  get gone(): boolean {
    return isGone(this.#state);
  }

  get busy(): boolean {
    return this.#operations > 0;
  }

  /** It may have closed by itself. */
  get session(): OwnedSession | undefined {
    return this.#session;
  }

  get openSession(): OwnedSession | undefined {
    return this.#session?.sandbox.closed.aborted ? undefined : this.#session;
  }

  /** The present session or the one before, for showing. */
  get lastSession(): SessionSummary | undefined {
    return this.#lastSession;
  }

  get record(): Readonly<SandboxRecord> {
    return this.#store.current;
  }

  get name(): string {
    return this.record.name;
  }

  get ref(): SandboxRef {
    const { identity, name, options, id } = this.record;
    const extraFolders = this.record.extraFolders?.map((one) => one.name);
    return { identity, name, options, id, extraFolders, folder: path.join(this.folder, 'provider') };
  }

  get tree(): string {
    return this.record.tree ?? this.record.identity;
  }

  get jobs(): Job[] {
    return this.parts.flatMap(({ jobs = [] }) => jobs);
  }

  get wasUsed(): boolean {
    return this.parts.some((part) => part.wasUsed);
  }

  /** Runs an operation once the earlier ones have ended. Input waits meanwhile. `signal` ends the wait. */
  async exclusively<T>(operation: (lock: Lock) => Promise<T>, signal?: AbortSignal): Promise<T> {
    let begun = false;
    this.#operations++;
    const result = this.#queue(() => {
      signal?.throwIfAborted();
      begun = true;
      return this.#lend(operation);
    }).finally(() => {
      this.#operations--;
      this.#operationEnded.announce();
      this.host.onDidChange();
    });
    return signal
      ? untilAborted(result, signal).catch((error: Error) => (begun ? result : Promise.reject(error)))
      : result;
  }

  async unlocked(): Promise<void> {
    while (this.busy) await this.#operationEnded.wait();
  }

  notice(event: Notice): void {
    this.#apply(event);
  }

  update(change: RecordChange, options?: UpdateOptions): Promise<void> {
    return this.#store.update(change, options);
  }

  flush(): Promise<void> {
    return this.#store.flush();
  }

  /** A task as a provider sees it. */
  operation(task: Task): Operation {
    return {
      signal: task.signal,
      log: this.log.write,
      progress: (step) => {
        this.notice({ type: 'progress', step });
        task.progress(step);
      },
    };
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
  async closeFiles(): Promise<void> {
    await this.#store.close();
    this.log.close();
  }

  #apply(event: Notice | Step): void {
    this.#state = transition(this.#state, event);
    this.host.onDidChange();
  }

  #setSession(session: OwnedSession | undefined): void {
    this.#session = session;
    if (!session) return;
    const { capabilities, transport, transportReason, sandbox } = session;
    this.#lastSession = {
      capabilities,
      transport,
      transportReason,
      root: sandbox.root,
      posix: sandbox.posix,
    };
  }

  async #lend<T>(operation: (lock: Lock) => Promise<T>): Promise<T> {
    let released = false;
    const held = () => {
      if (released) throw new Error(`The lock of ${this.name} was used after its release.`);
      return this;
    };
    const lock: Omit<Lock, typeof HELD> = {
      get sandbox() {
        return held();
      },
      step: (event) => held().#apply(event),
      setSession: (session) => held().#setSession(session),
    };
    try {
      return await operation(lock as Lock);
    } finally {
      released = true;
    }
  }
}
