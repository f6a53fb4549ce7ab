// What sync replaced in a folder, as the user is told. These shapes are also the command line's JSON.
import type { EntryKind } from './sync';
import { listedBriefly } from './text';

const NAMED_DELETIONS = 5;
const NAMED_BATCHES = 5;

/**
 * Why a version is in the history. Sync `overwritten`, `deleted` or `moved` a local file. `rejected` is the
 * sandbox's version, which lost a decision. `restored-over` is what was there before a restore or an undo.
 */
export type HistoryAction = 'overwritten' | 'deleted' | 'moved' | 'rejected' | 'restored-over';

export interface HistoryEntry {
  /** Shared by the files that were replaced together. With `path`, it names one version. */
  id: string;
  path: string;
  /** When it was replaced, in milliseconds since the epoch. */
  time: number;
  action: HistoryAction;
  /** Who wrote this version. */
  author: 'user' | 'sandbox';
  /** `absent` where a restore brought a file back: restoring that deletes it again. */
  kind: EntryKind;
  size: number;
  /** The sandbox whose sync replaced it, if that was recorded. */
  sandbox?: string;
}

/** A batch whose record cannot be read, so that it is not known where its files belong. */
export interface DamagedBatch {
  directory: string;
  time: number;
  /** The names of its files in `directory`: a number, a dash, and about the name that the file had. */
  files: string[];
  /** What is wrong, and what to do. */
  message: string;
}

export interface FolderHistory {
  folder: string;
  /** Newest first. */
  entries: HistoryEntry[];
  damaged: DamagedBatch[];
}

/** One version, and what is at its path now. */
export type Comparison = Record<'then' | 'now', { kind: EntryKind; content: Uint8Array }>;

export type RestoreResult = { folder: string } & (
  | {
      outcome: 'restored';
      paths: string[];
      /** Restoring this takes the restore back. Missing if nothing changed. */
      undoId?: string;
      /** Files that the sandbox keeps rewriting, which an undo without paths passed over. */
      passedOver?: string[];
    }
  /** Nothing was changed: the user has edited these since sync wrote them. */
  | { outcome: 'would-replace'; edited: string[] }
);

/** Whether this is a file of the user's own that is gone. */
export function isUsersDeletion({ action, author }: HistoryEntry): boolean {
  return action === 'deleted' && author === 'user';
}

export function describeEntry({ action, author, kind, sandbox = 'a sandbox' }: HistoryEntry): string {
  const whose = author === 'user' ? 'your version' : "a sandbox's version";
  if (action === 'rejected') return `the version of ${sandbox}, rejected`;
  if (action !== 'restored-over') return `${whose}, ${action} by ${sandbox}`;
  return kind === 'absent' ? 'no such file, before a restore' : `${whose}, replaced by a restore`;
}

/** One line on the user's files that a sandbox deleted, with the command that brings them back. */
export function describeDeletions(name: string, entries: readonly HistoryEntry[]): string | undefined {
  const deleted = entries.filter(isUsersDeletion);
  if (deleted.length === 0) return undefined;
  const paths = deleted.map(({ path }) => path);
  return `${name} deleted ${listedBriefly(paths, NAMED_DELETIONS)} from your folder. To undo: ${restoreCommand(name, deleted)}`;
}

/** The command that brings back these versions, and those that were replaced together with them. */
export function restoreCommand(name: string, entries: readonly HistoryEntry[]): string {
  const ids = [...new Set(entries.map(({ id }) => id))];
  return ids.length <= NAMED_BATCHES ? `sandpiper restore ${ids.join(' ')}` : `sandpiper undo ${name} --all`;
}
