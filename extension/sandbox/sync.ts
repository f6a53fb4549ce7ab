// What sync tells the user. These shapes are also the command line's JSON.
import { describeTransfer, listedBriefly, printable, type Transfer } from './text';

export const SYNC_MODES = ['two-way', 'review', 'push'] as const;

export type SyncMode = (typeof SYNC_MODES)[number];

export type Side = 'local' | 'sandbox';

export const ENTRY_KINDS = ['file', 'executable', 'link', 'folder', 'absent'] as const;

export type EntryKind = (typeof ENTRY_KINDS)[number];

export interface SyncLimits {
  maxFileBytes: number;
  maxFiles: number;
  maxDepth: number;
  maxTrashBytes: number;
}

export interface SyncOptions {
  /** An absolute path on this computer. */
  folder: string;
  mode: SyncMode;
  /** Without it, sync runs only when asked. */
  watch: boolean;
  /** Patterns, as in .gitignore, that travel although they are ignored or look like secrets. */
  include?: string[];
  limits?: Partial<SyncLimits>;
}

export interface SyncHalt {
  /**
   * No answer ends a `missing-root` on the local side: the folder must come back. `replaced-root` says that the local
   * folder is another than it was. `restore` then goes on with it, as with a first sync, which deletes nothing.
   */
  reason: 'deletions' | 'missing-root' | 'replaced-root';
  /** Where the cause is. An older service omits it. */
  side?: Side;
  message: string;
  /** How many local files accepting would delete. */
  deletions: number;
}

export interface SyncStatus {
  /** `idle` means that both sides were compared and nothing is waiting to be copied. */
  phase: 'idle' | 'syncing' | 'halted' | 'failed' | 'offline';
  /** Files copied so far, during a long pass. */
  progress?: Transfer;
  halt?: SyncHalt;
  error?: string;
  conflicts: number;
  held: number;
  skipped: number;
  /** Changes that a sandbox in `push` mode keeps to itself. An older service omits this and the next. */
  differing?: number;
  /** A side that could be watched no longer is, so its changes are found only every few seconds. */
  polling?: boolean;
  /** Changes whenever the list of pending changes, or one of their versions, does. */
  revision: number;
}

/** A conflict, or a change of the sandbox's that waits for the user's word. */
export interface PendingChange {
  path: string;
  kind: 'held' | 'conflict';
  /** What taking the sandbox's version would do to the local folder. */
  effect: 'add' | 'modify' | 'delete';
  reason: string;
  /** Names the content of both sides. A decision that carries it is refused if either has changed since. */
  version: string;
  /** What each side holds. An older service omits it. */
  kinds?: Record<Side, EntryKind>;
}

export interface Decision {
  /** A folder stands for everything that is pending below it, but accepting one with a version adds no file to it. */
  path: string;
  version?: string;
}

export interface SkippedPath {
  path: string;
  side: Side;
  reason: string;
}

export interface SyncReport {
  /** How many entries were written or removed on each side. */
  toSandbox: number;
  toLocal: number;
  pending: PendingChange[];
  skipped: SkippedPath[];
  /** What should have travelled and could not, as on a full disk. A later pass tries again. */
  failed: SkippedPath[];
  halt?: SyncHalt;
}

/** How to end a halt. */
export type HaltAnswer = 'accept-deletions' | 'restore';

/** What exists only in the sandbox, as of the last pass. Folders stand for all that they hold. */
export interface SandboxOnly {
  /** Changes not brought back: held, conflicting, halted, failed, or made in `push` mode. */
  unsynced: string[];
  skipped: string[];
  /** Each `.git` that was made in the sandbox. */
  repositories: string[];
  ignored: string[];
}

/** With a root missing or replaced, nothing is known of how the sides differ. */
export function stopsEverything(halt: SyncHalt | undefined): halt is SyncHalt {
  return halt !== undefined && halt.reason !== 'deletions';
}

export function describeSyncing({ progress }: SyncStatus): string {
  return progress ? `Syncing: ${describeTransfer(progress)}` : 'Syncing';
}

/** What waits for the user in the sandbox of this name, if anything does, and the command that deals with it. */
export function describeDecisions(
  name: string,
  { halt, pending }: Pick<SyncReport, 'halt' | 'pending'>,
): string | undefined {
  if (halt) return `Sync has halted. ${halt.message} ${haltRemedy(name, halt)}`;
  const pathsOf = (kind: PendingChange['kind']) =>
    pending.filter((one) => one.kind === kind).map(({ path }) => printable(path));
  const say = (paths: string[], state: string) =>
    paths.length > 0 ? [`${listedBriefly(paths, 3)} ${paths.length === 1 ? 'is' : 'are'} ${state}`] : [];
  const [held, conflicts] = [pathsOf('held'), pathsOf('conflict')];
  const facts = [...say(held, 'held for review'), ...say(conflicts, 'in conflict')];
  if (facts.length === 0) return undefined;
  // A sandbox chooses these names, so only one that no shell acts on goes into a command.
  const [only = ''] = conflicts;
  const path = conflicts.length === 1 && /^[\w.][\w./+-]*$/.test(only) ? only : 'PATH';
  const remedies = [
    ...(held.length > 0 ? [`"sandpiper accept ${name}" or "sandpiper reject ${name}"`] : []),
    ...(conflicts.length > 0
      ? [`"sandpiper resolve ${name} ${path}" with --keep local or --keep sandbox`]
      : []),
  ];
  return `${facts.join('; ')}. See "sandpiper diff ${name}", then run ${remedies.join(', and ')}.`;
}

function haltRemedy(name: string, { reason, side }: SyncHalt): string {
  if (reason === 'replaced-root') return `To go on with it, run "sandpiper sync ${name} --restore".`;
  if (side === 'local') return `To export them, run "sandpiper export ${name} DIR".`;
  return `Run "sandpiper sync ${name}" with --restore or --accept-deletions.`;
}
