// The service's calls for real work in a sandbox: its network, ports, checkpoints, git and search.
import type { SyncReport } from '../sandbox/sync';

/** `once` lasts until the sandbox pauses or stops. `always` is stored for its synced folder, or else for it. */
export type NetworkAnswer = 'once' | 'always' | 'deny';

export interface NetworkAttempt {
  time: number;
  /** A host, with its port unless that is 80 or 443. */
  target: string;
  outcome: 'allowed' | 'blocked' | 'refused' | 'failed';
  detail?: string;
}

export interface PortInfo {
  port: number;
  /** Whether one of our terminals or commands listens on it. */
  listening: boolean;
  /** Set while it is forwarded. */
  url?: string;
}

export interface CheckpointInfo {
  label: string;
  createdAt: number;
}

export interface SearchRequest {
  text: string;
  /** A POSIX extended regular expression, instead of plain text. */
  regex?: boolean;
  matchCase?: boolean;
}

export interface SearchMatch {
  path: string;
  line: number;
  text: string;
}

export interface Bounded<T> {
  items: T[];
  /** There are more than were returned. */
  truncated: boolean;
}

export interface WorkCalls {
  /** The latest attempts. All of them are in the sandbox's log. Never wakes. */
  network(name: string): { allowed: string[]; attempts: NetworkAttempt[] };
  /** An entry is a host, `*.domain` or an address, for ports 80 and 443 unless it ends in `:PORT`. */
  allowHosts(name: string, entries: string[]): void;
  revokeHosts(name: string, entries: string[]): void;

  ports(name: string): PortInfo[];
  /** Returns where the port can be opened, and a sentence on who can reach it there. */
  forwardPort(name: string, port: number): { url: string; audience: string };
  closePort(name: string, port: number): void;

  checkpoint(name: string, label: string, task?: string): void;
  /** What differs from the local folder afterwards is held, and is in the report. */
  rollback(name: string, label: string, task?: string): SyncReport | undefined;
  removeCheckpoint(name: string, label: string): void;
  /** From the checkpoint, or from the machine as it is now. The copy has no synced folder. */
  fork(name: string, copy: string, label?: string, task?: string): void;

  /** Gives the sandbox the synced repository's current branch. */
  sendHistory(name: string, task?: string): { branch: string };
  /** Undefined if the sandbox has no commit that the repository lacks. */
  fetchCommits(name: string, task?: string): { branch: string; commits: number } | undefined;

  findFiles(name: string, task?: string): Bounded<string>;
  findText(name: string, request: SearchRequest, task?: string): Bounded<SearchMatch>;
}
