import * as z from 'zod';
import { LOSS_KINDS } from '../../client/losses';
import type { Loss, SandboxInfo } from '../../client/model';
import { messageOf } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import type { SyncReport } from '../../sandbox/sync';
import { flag, text, texts } from './calls';
import type { StoredCheckpoint } from './record';
import type { Disposable, Job, SandboxSession } from './session';
import type { Task } from './task';

/** What a feature keeps for one sandbox. The core reads and calls whichever of these it has. */
export interface SandboxPart {
  /** Called for each new session, which disposes of the result before it closes. The lock is held. */
  attach?(session: SandboxSession): Disposable | void | Promise<Disposable | void>;

  /** Its share of what clients are shown. */
  readonly info?: Partial<SandboxInfo>;
  /** The processes that it started. A destroy suspends them, and names them. */
  readonly jobs?: readonly Job[];
  /** For every terminal and command. */
  readonly variables?: Record<string, string>;
  /** Somebody has worked in the sandbox, so a boot that fails must not discard it. */
  readonly wasUsed?: boolean;
  readonly keepsServiceUp?: boolean;
  /** What a checkpoint that is saved now keeps of it. */
  readonly checkpointed?: Pick<StoredCheckpoint, 'terminals'>;

  /** See `Creation`. The lock is held. */
  prefill?(files: Files, task: Task): Promise<void>;
  /** Ends a boot or a rollback, by bringing the sandbox's files up to date. */
  sync?(task: Task): Promise<SyncReport>;
  /** The same for files beside the workspace. Returns what did not travel. */
  syncOthers?(task: Task): Promise<Pick<SyncReport, 'skipped' | 'failed'>>;
  /** What a destroy would discard. Without `files`, the files would stay where they are. */
  findLosses?(session: SandboxSession, task: Task, scope: { files: boolean }): Promise<Loss[]>;

  /** Nothing stands in the way of a destroy or a detach any more. What would outlive it must end now. */
  willDestroy?(session: SandboxSession): Promise<void>;

  /** Before a session is closed on purpose, for a pause, a checkpoint or the service's exit. */
  willDisconnect?(): Promise<void>;
  didDisconnect?(): Promise<void>;
  didPause?(): void;
  /** It was found stopped or absent: its programs have ended. */
  didStop?(reason: string): void;
  didRollBack?(checkpoint: StoredCheckpoint): void;
  /** It is being removed, and no session will follow. This may be called more than once. */
  didEnd?(reason: string): void;
}

export const LossSchema = z.object({ kind: z.enum(LOSS_KINDS), summary: text, items: texts, blocking: flag });

/** What could not be checked blocks a destroy like anything else that would be lost. */
export function unknownLoss(what: string, error: unknown): Loss {
  const summary = `Its ${what} could not be checked: ${messageOf(error)}`;
  return { kind: 'unknown', summary, items: [what], blocking: true };
}
