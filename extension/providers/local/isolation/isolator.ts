// What isolates a sandbox: bubblewrap on Linux, and Seatbelt on macOS.
import type { ChildProcess } from 'node:child_process';
import type { Sandbox } from '../../../sandbox/provider';
import type { Folders } from '../folders';
import type { LocalOptions } from '../options';
import type { Obstacle } from './obstacles';

/** This computer. `root` is where its system's files are. */
export interface System {
  platform: NodeJS.Platform;
  root: string;
}

export type Isolation = Isolator | Obstacle;

export interface Isolator {
  /** For `Traits.isolation`. */
  label: string;
  /** What its user should know, a sentence each. */
  notes: string[];
  /** Whether the workspace is a mount of its own inside. */
  mountsWorkspace: boolean;
  /** Tells whether a sandbox that is given these toolchains sees a file of this computer. */
  visibility(toolchains: readonly string[]): (file: string) => boolean;
  /** Why it no longer counts, once a sandbox has reached `what`. */
  leak(what: string): Obstacle;
  confine(start: Start): Promise<Command>;
}

export interface Start {
  agent: string;
  folders: Folders;
  hostname: string;
  options: LocalOptions;
  toolchains: readonly string[];
  /** The agent's variables, given its home folder as it will see that. */
  environment: (home: string) => Record<string, string>;
}

/** How to run the agent. */
export interface Command {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Missing if it is not isolated. */
  enclosure?: {
    /** What it is to be started with, after its standard streams. */
    stdio: ('pipe' | 'ignore')[];
    around(child: ChildProcess, log: (line: string) => void): Enclosure;
  };
}

/** All that surrounds one run of an isolated sandbox. */
export interface Enclosure {
  /** Call it when the agent has answered. Returns what the sandbox reached, if it is not isolated after all. */
  seal(): Promise<string | undefined>;
  watched(sandbox: Sandbox): Sandbox;
  /** Call it when the child has ended. */
  dispose(): Promise<void>;
}
