// What the service offers its clients. Errors arrive as the SandpiperError or FileError that was thrown.
import type { Capabilities, Capability, Transport } from '../sandbox/capabilities';
import type { Entry, NamedEntry } from '../sandbox/files';
import type { PageRequest } from '../sandbox/page';
import type { SignalName, TerminalSize } from '../sandbox/process';
import type {
  Checkup,
  Provider,
  ProviderOptions,
  Question,
  SandboxState,
  Speed,
  Traits,
  Variant,
} from '../sandbox/provider';
import type {
  Decision,
  HaltAnswer,
  PendingChange,
  Side,
  SkippedPath,
  SyncMode,
  SyncOptions,
  SyncReport,
  SyncStatus,
} from '../sandbox/sync';
import type { Tool } from '../sandbox/tools';
import type { CheckpointInfo, NetworkAnswer, PortInfo, WorkCalls } from './work-api';

export interface BootRequest {
  /** By default, a free name made from the folder's. */
  name?: string;
  /** By default the existing sandbox's, or `v86`. */
  provider?: string;
  /** Asked for by name: they are refused if the sandbox exists with others. */
  options?: ProviderOptions;
  /** From settings: they apply to a new sandbox only. */
  defaults?: ProviderOptions;
  sync?: Pick<SyncOptions, 'folder'> & Partial<SyncOptions>;
  transport?: 'auto' | 'base64';
  disabledCapabilities?: Capability[];
  /** The start of its network list. */
  allowedHosts?: string[];
  /** Refuses to make a sandbox that would not be isolated. */
  onlyIsolated?: boolean;
  /** 0 never pauses. */
  idleMinutes?: number;
  /** Nothing here comes from settings, so an existing sandbox must match all of it, but for `defaults`. */
  exact?: boolean;
  /** Takes on this existing sandbox of the provider's instead of creating one. */
  adopt?: string;
  /** The label of a template to start from. It decides the provider. */
  from?: string;
}

export interface BootResult {
  name: string;
  identity: string;
  isolated: boolean;
  isolation: string;
  outcome: 'created' | 'resumed' | 'running';
  sync?: SyncReport;
}

export type DisplayState =
  | SandboxState
  | 'booting'
  | 'pausing'
  | 'destroying'
  | 'needs-key'
  | 'unreachable'
  /** Its record cannot be read, or names a provider that this version lacks. */
  | 'damaged';

export interface SandboxInfo {
  name: string;
  identity: string;
  provider: string;
  state: DisplayState;
  /** The step under way, or why the state is what it is. */
  detail?: string;
  /** Whether its provider takes an API key. Without one, `needs-key` is a login that failed. */
  takesKey: boolean;
  isolated: boolean;
  isolation: string;
  adopted: boolean;
  /** These three are as of the last connect. */
  transport: Transport;
  transportReason: string;
  capabilities: Capabilities;
  /** The workspace, as the sandbox sees it. */
  root?: string;
  expiresAt?: number;
  sync?: { folder: string; mode: SyncMode; watch: boolean; status: SyncStatus };
  terminals: TerminalInfo[];
  ports: PortInfo[];
  checkpoints: CheckpointInfo[];
}

export interface TerminalInfo {
  id: string;
  /** Counts from 1 within its sandbox. */
  number: number;
  /** Whatever its opener passed, so that a window can find its own after a reload. */
  owner?: string;
  /** How many clients show it now. */
  viewers: number;
  /** Where its shell says it is, as of the last prompt. The sandbox can put any text here. */
  cwd?: string;
}

export interface ProviderInfo extends Pick<
  Provider,
  'id' | 'speed' | 'keyVariable' | 'requires' | 'projectOptions'
> {
  canList: boolean;
  variants: (Variant & { isolated: boolean; isolation: string })[];
}

/** What a sandbox would be like if it were booted now. */
export interface ProviderReport extends Checkup, Traits {
  id: string;
  speed: Speed;
  /** What the provider added to the user's options, to suit the tools that were asked for. */
  suggested: ProviderOptions;
}

export interface TemplateInfo {
  label: string;
  provider: string;
  /** The name of the sandbox that it was saved from. */
  source: string;
  createdAt: number;
  /** What it takes of the disk. */
  bytes: number;
  /** Why it cannot be used, if it cannot. */
  problem?: string;
}

/** One kind of thing that a destroy would discard. */
export interface Loss {
  kind: 'unsynced' | 'skipped' | 'repositories' | 'files' | 'programs' | 'unknown' | 'ignored';
  summary: string;
  /** Workspace paths, but for `programs` and `unknown`. */
  items: string[];
  /** Ignored output is named, and does not block. */
  blocking: boolean;
}

export interface DestroyRequest {
  /** If given, a newer sandbox of the same name is left alone. */
  identity?: string;
  /** The losses that the user has seen and accepts. */
  accepted?: Loss[];
  /** Running programs are no loss, whichever they are. */
  endPrograms?: boolean;
  /** Discards whatever there is. With the provider out of reach, frees the name and leaves a tombstone. */
  force?: boolean;
  /** Deletes an adopted sandbox instead of detaching it. */
  deleteAdopted?: boolean;
}

export type DestroyResult =
  | { outcome: 'destroyed' | 'detached' | 'absent'; losses: Loss[]; warning?: string }
  /** Nothing was destroyed: there is more to lose than was accepted. */
  | { outcome: 'would-lose'; losses: Loss[] };

/** A sandbox that may still exist, or whose clean-up is still owed. The service goes on trying. */
export interface Tombstone {
  identity: string;
  name: string;
  provider: string;
  id?: string;
  reason: string;
}

export interface ServiceStatus {
  pid: number;
  version: string;
  build: string;
  home: string;
  /** Names of the sandboxes that run. */
  running: string[];
  terminals: number;
  clients: number;
  memoryBytes: number;
}

export interface ServiceState {
  sandboxes: SandboxInfo[];
  tombstones: Tombstone[];
}

/** `task` is a client's id for one slow call, by which it hears of progress and cancels. */
export interface ServiceCalls extends WorkCalls {
  status(): ServiceStatus;
  /** Pauses or stops what lives inside the service, and exits. */
  stop(): void;
  /** Exits to make way for a newer service, unless something runs. Returns whether it does. */
  retire(): boolean;
  /** Adds keys, by their variable's name. They are kept in memory only. An empty one is forgotten. */
  setKeys(keys: Record<string, string>): void;
  providers(): ProviderInfo[];
  /** Throws `usage` unless the provider takes these options. */
  checkOptions(provider: string, options: ProviderOptions): void;
  /** Boots nothing. A cloud is asked for its list of sandboxes, which proves the key. */
  examine(provider: string, options: ProviderOptions, tools: Tool[]): ProviderReport;
  templates(): TemplateInfo[];
  /** With `replace`, it takes the place of one with that label. */
  saveTemplate(name: string, label: string, replace: boolean, task?: string): TemplateInfo;
  removeTemplate(label: string): void;
  /** Never wakes a sandbox. */
  state(): ServiceState;
  /** The account's sandboxes that have no record here. This also proves a key. */
  adoptable(provider: string, options: ProviderOptions): { id: string; label: string; state: SandboxState }[];

  boot(request: BootRequest, task?: string): BootResult;
  pause(name: string, task?: string): void;
  /** `options` may hold the provider's start options. */
  resume(name: string, options?: ProviderOptions, task?: string): void;
  /** Verifies the sandbox, syncs it, and lists what a destroy would discard. */
  losses(name: string, task?: string): { identity: string; losses: Loss[] };
  destroy(name: string, request: DestroyRequest, task?: string): DestroyResult;
  dismissTombstone(identity: string): void;
  cancel(task: string): void;
  /** Saves the machines that run in this client's pages. They continue when next used. */
  prepareForReload(): void;
  /** A sandbox's log, or the service's, with secrets removed. */
  log(name?: string): string;
  diagnostics(): string;

  /** Returns at once, even while the sandbox boots. The shell starts when a client first attaches. */
  createTerminal(name: string, owner?: string): TerminalInfo;
  /** Ends its processes. Throws, naming survivors, if some remain; it can then be tried again. */
  closeTerminal(id: string): void;
  signalTerminal(id: string, signal: SignalName): void;

  sync(name: string, answer?: HaltAnswer, task?: string): SyncReport;
  /** As of the last pass, without waking. `fresh` wakes and looks first, unless it syncs only when asked. */
  changes(name: string, fresh?: boolean): { pending: PendingChange[]; skipped: SkippedPath[] };
  /** Keeps one side's version of each: accept is `sandbox`, reject is `local`. Returns the settled paths. */
  decide(name: string, keep: Side, decisions: Decision[]): string[];
  /** Without paths, the last pass that overwrote or deleted anything. Returns the restored paths. */
  undo(name: string, paths?: string[]): string[];
  /** Copies workspace paths (all by default), ignored ones too, into a new local folder. */
  exportFiles(
    name: string,
    destination: string,
    paths?: string[],
    task?: string,
  ): { files: number; skipped: SkippedPath[]; failed: SkippedPath[] };
  /** Brings back the ignored files that match these patterns. Returns their paths. */
  keep(name: string, patterns: string[]): string[];

  // The mounted folder. These wake the sandbox, and what they change is flushed before they return.
  stat(name: string, path: string): Entry;
  readFolder(name: string, path: string): NamedEntry[];
  makeFolder(name: string, path: string): void;
  remove(name: string, path: string, recursive: boolean): void;
  move(name: string, path: string, to: string, overwrite: boolean): void;
  /** From now on, this client hears `filesChanged` for the folders that it has looked into. Never wakes. */
  watchFiles(name: string, enabled: boolean): void;
}

export type FileEvent = { path: string; change: 'created' | 'changed' | 'deleted' };

/** What the service tells or asks a client. */
export interface ClientCalls {
  stateChanged(state: ServiceState): void;
  progress(task: string, message: string): void;
  logged(name: string, line: string): void;
  filesChanged(name: string, events: FileEvent[]): void;
  warn(message: string): void;
  /** The service is exiting on purpose, and is not to be started again unasked. */
  stopping(): void;
  ask(question: Question): string | undefined;
  /** The sandbox tried to reach a host that is not on its list. */
  askNetwork(name: string, host: string): NetworkAnswer | undefined;
  /** The client shows the page, and relays it over a `page` stream with this ticket. */
  openPage(request: PageRequest, ticket: string): void;
}

export interface ExecRequest {
  name: string;
  argv: string[];
  cwd?: string;
  env?: Record<string, string>;
  timeoutSeconds?: number;
  /** Runs it on a PTY, as a task does. */
  terminal?: TerminalSize;
  /** Syncs before and after even if the sandbox syncs only when asked. */
  sync?: boolean;
}

export interface ExecResult {
  /** As a shell would give it: 128 + n after a signal, 124 after a time-out, 130 after a cancel. */
  code: number;
  /** Set only when we stopped it. */
  stopped?: 'timeout' | 'cancelled';
  /** Sync problems around the command, and processes that would not end. */
  warnings: string[];
  /** The pass after the command left a conflict, a halt or held changes. */
  needsDecision: boolean;
}

export type TerminalEvent =
  /** The screen and scrollback so far. It comes first, and asks the terminal nothing. */
  | { kind: 'replay'; data: Uint8Array }
  | { kind: 'output'; data: Uint8Array }
  /** A line from us, such as progress or a gap. Plain text, and part of later replays. */
  | { kind: 'notice'; text: string }
  /** The sandbox is not running. The terminal waits, and `restart` gives it a shell again. */
  | { kind: 'interrupted'; reason: string }
  /** The terminal is over. */
  | { kind: 'exit'; code: number };
