/**
 * Sandpiper's API for other extensions:
 *
 *     const api = await vscode.extensions.getExtension<SandpiperApi>('sandpiper.sandpiper')?.activate();
 *
 * A failure rejects with an Error whose message can be shown, and whose `code` is one of `usage`, `not-found`,
 * `unavailable`, `unsupported`, `needs-key`, `refused`, `damaged`, `cancelled` or `failed`.
 */
export interface SandpiperApi {
  /** Wakes no sandbox. */
  list(): Promise<SandboxSummary[]>;
  /** With the user's settings. Resolves to its name once the first sync is done. A name that exists is reused. */
  boot(options?: BootOptions): Promise<string>;
  /** Syncs, runs the program in the workspace, and syncs back. Arguments are never reinterpreted. */
  run(name: string, argv: string[], options?: RunOptions): Promise<RunResult>;
  openTerminal(name: string): Promise<void>;
  /** Rejects with `refused` if work would be lost, unless `force` is set. */
  destroy(name: string, options?: { force?: boolean }): Promise<void>;
}

export interface SandboxSummary {
  name: string;
  provider: string;
  /** `running`, `paused`, `stopped`, or a passing state such as `booting`. */
  state: string;
  isolated: boolean;
  /** The synced folder's path. */
  folder?: string;
}

export interface BootOptions {
  name?: string;
  /** `auto` is the fastest isolated one that suits the folder. By default, the user's default, or else `v86`. */
  provider?: string;
  /** The label of a template. */
  from?: string;
  /** The path of one of the workspace's folders, or null for none. By default, the current one. */
  folder?: string | null;
  mode?: 'two-way' | 'review' | 'push';
}

export interface RunOptions {
  input?: Uint8Array;
  cwd?: string;
  env?: Record<string, string>;
  timeoutSeconds?: number;
  signal?: AbortSignal;
}

export interface RunResult {
  /** 124 after a time-out, and 130 after a cancel. */
  code: number;
  /** A command that prints more than 64 MB is ended, and the call rejects. */
  stdout: Uint8Array;
  stderr: Uint8Array;
}
