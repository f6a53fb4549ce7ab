import type { Readable, Writable } from 'node:stream';

export interface TerminalSize {
  columns: number;
  rows: number;
}

/** Undoes what a program that was cut off has left on: the alternate screen, mouse reports, a hidden cursor. */
export const LEAVE_MODES = '\x1b[?1047;1000;1002;1003;1004;1006;2004l\x1b[!p';

export interface SpawnRequest {
  /** Passed as a list and never reinterpreted. The first is looked up on the sandbox's PATH. */
  argv: readonly string[];
  /** A workspace path. The root by default. */
  cwd?: string;
  /** Added to the sandbox's own environment, from which credentials have been dropped. */
  env?: Readonly<Record<string, string>>;
  /** Runs it on a PTY of this size. */
  terminal?: TerminalSize;
  /** Cancels the start, leaving nothing behind. It has no effect once the process has started. */
  signal?: AbortSignal;
}

export const SIGNAL_NAMES = [
  'SIGINT',
  'SIGTERM',
  'SIGKILL',
  'SIGHUP',
  'SIGQUIT',
  'SIGTSTP',
  'SIGSTOP',
  'SIGCONT',
] as const;

export type SignalName = (typeof SIGNAL_NAMES)[number];

export type ProcessEnd =
  | { kind: 'exit'; code: number }
  /** The number is missing where the provider does not tell it. */
  | { kind: 'signal'; number?: number }
  /** The link closed first. A process on a terminal may live on. */
  | { kind: 'lost' };

/**
 * A program that cannot be found or run says so on stderr, and exits 127 or 126 as it would in a shell.
 * The streams never emit `error`: input to a process that is gone is dropped, and output just ends.
 */
export interface SandboxProcess {
  /** Names it to `Sandbox.attach`. */
  readonly id: string;
  /** As the sandbox sees it. Each process leads a session, and so a process group, of its own. */
  readonly pid: number;
  /** Ordered and whole. Ending it does nothing on a terminal. */
  readonly stdin: Writable;
  /** Left unread, it blocks this process and no other. On a terminal it ends when the process has. */
  readonly stdout: Readable;
  /** Empty on a terminal. */
  readonly stderr: Readable;
  /** Never rejects. Output may follow it, for as long as a descendant holds the pipes. */
  readonly ended: Promise<ProcessEnd>;
  resize(size: TerminalSize): Promise<void>;
  /** Signals its process group. Does nothing once that is gone. */
  signal(name: SignalName): Promise<void>;
  /** Lets go of it: the streams end, a terminal hangs up, and `ended` settles if it had not. */
  dispose(): void;
}
