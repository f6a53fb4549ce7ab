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
  /** A picture of its screen. Like `act`, it starts the screen if need be, so that later commands get `DISPLAY`. */
  observe(name: string): Promise<ScreenPicture>;
  /** Does the actions in order. If one of them is wrong, it rejects with `usage` and does none. */
  act(name: string, actions: ScreenAction[], options?: ActOptions): Promise<ActResult>;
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

export interface ScreenPicture {
  png: Uint8Array;
  width: number;
  height: number;
}

export type MouseButton = 'left' | 'middle' | 'right';

/** Points are pixels from the top left corner. */
export type ScreenAction =
  | { action: 'move'; x: number; y: number }
  | { action: 'click'; x: number; y: number; button?: MouseButton; count?: number }
  | { action: 'drag'; x: number; y: number; toX: number; toY: number; button?: MouseButton }
  | { action: 'scroll'; x: number; y: number; direction: 'up' | 'down' | 'left' | 'right'; steps?: number }
  | { action: 'type'; text: string }
  /** Such as `Enter` or `ctrl+shift+t`. */
  | { action: 'key'; keys: string }
  /** Sets the screen's clipboard, not the user's. */
  | { action: 'clipboard'; text: string }
  | { action: 'wait'; ms: number };

export interface ActOptions {
  /** Takes a picture afterwards, once the screen is still. */
  observe?: boolean;
  signal?: AbortSignal;
}

export interface ActResult {
  completed: number;
  /** Why it stopped early, or has no picture. The next action may have been done in part. */
  error?: string;
  picture?: ScreenPicture;
}
