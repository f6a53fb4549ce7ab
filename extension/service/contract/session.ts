import type { SandboxProcess } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import type { Negotiated } from '../capabilities/negotiate';

/** One connection to a running sandbox, with what it turned out to be able to do. */
export interface SandboxSession extends Omit<Negotiated, 'close'> {
  readonly sandbox: Sandbox;
  /** The sandbox may have gone back in time since the session before: files and pids may not be what they were. */
  readonly rewound: boolean;
}

export interface Disposable {
  dispose(): void | Promise<void>;
}

/** A terminal's shell or a command. It leads a session of processes. */
export interface Job {
  pid: number;
  isShell?: boolean;
  /** With this, descendants that left its session belong to it too. */
  tree?: string;
  /** Missing for one that was started over an earlier connection. */
  process?: SandboxProcess;
}
