// What the service tells its clients. Both ends import these types: clients through api.ts.
import type { Capabilities, Transport } from '../sandbox/capabilities';
import type { HistoryEntry } from '../sandbox/history';
import type { PageRequest } from '../sandbox/page';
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
import type { SkippedPath, SyncMode, SyncReport, SyncStatus } from '../sandbox/sync';
import type { Loss } from './losses';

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
  /** The coding agent that it was made for. */
  agent?: { title: string };
  /** These three are as of the last connect. */
  transport: Transport;
  transportReason: string;
  capabilities: Capabilities;
  /** The workspace, as the sandbox sees it. */
  root?: string;
  /** Whether it has `sh`. Like `root`, it is known once the sandbox has been connected to. */
  posix?: boolean;
  expiresAt?: number;
  sync?: { folder: string; mode: SyncMode; watch: boolean; status: SyncStatus };
  /** The user's other folders, of which it has copies beside its workspace. */
  extraFolders?: { folder: string; name: string }[];
  terminals: TerminalInfo[];
  ports: PortInfo[];
  checkpoints: CheckpointInfo[];
  /** It was booted for an inspection, and is destroyed after that. */
  inspected?: boolean;
  /** An older service omits it. */
  secrets?: SecretInfo[];
  /** Its screen's DISPLAY, once that has been started. */
  display?: string;
}

export interface SecretInfo {
  id: string;
  /** The variable that holds its placeholder. */
  name: string;
  hosts: string[];
  /** False after a restart of the service, until a client brings the value again. */
  hasValue: boolean;
}

export interface TerminalInfo {
  id: string;
  /** Counts from 1 within its sandbox. */
  number: number;
  /** Whatever its opener passed, so that a window can find its own after a reload. */
  owner?: string;
  /** It runs one program instead of a shell, and ends with that. */
  runsProgram?: boolean;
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
  /** An older service omits it. */
  takesDevContainers?: boolean;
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

export type { Loss };

export interface ExportResult {
  files: number;
  skipped: SkippedPath[];
  failed: SkippedPath[];
  /** Explains what was not saved as it was, such as a `.git`. */
  readme?: { file: string; summary: string };
}

export type CopyResult =
  | {
      outcome: 'copied';
      destination: string;
      files: number;
      bytes: number;
      skipped: SkippedPath[];
      failed: SkippedPath[];
      repositories: string[];
    }
  /** Nothing was copied. `replaces` exist there, and `risky` would be new, and may act on this computer by themselves. */
  | { outcome: 'needs-consent'; destination: string; replaces: string[]; risky: string[] };

export interface PruneResult {
  /** In bytes. */
  freed: { images: number; history: number };
  kept: { sandboxes: number; templates: number; images: number; history: number };
  warnings: string[];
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

/** `once` lasts until the sandbox pauses or stops. `always` is stored for its synced folder, or else for it. */
export type NetworkAnswer = 'once' | 'always' | 'deny';

export interface NetworkAttempt {
  time: number;
  /** A host, with its port unless that is 80 or 443. */
  target: string;
  outcome: 'allowed' | 'blocked' | 'refused' | 'failed';
  detail?: string;
  /** The entry of the list that would let it through. */
  allowWith?: string;
  /** Only the name was looked up, so the port is unknown. */
  byName?: boolean;
}

export interface HostTotal {
  target: string;
  /** Connections, and look-ups that were refused, since the service started. */
  counts: Record<NetworkAttempt['outcome'], number>;
  /** Of the connections that were made. An older service omits it. */
  bytes?: { sent: number; received: number };
  latest: NetworkAttempt;
}

export interface NetworkEntry {
  entry: string;
  source: 'list' | 'once' | 'secret';
  /** What a preset stands for. Any other entry stands for itself. */
  hosts: string[];
  secret?: string;
}

export interface NetworkStatus {
  /** The entries, and the hosts that they stand for. */
  allowed: string[];
  attempts: NetworkAttempt[];
  /** An older service omits these three. */
  entries?: NetworkEntry[];
  denied?: string[];
  /** Refusals come first. */
  totals?: HostTotal[];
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

export type FileEvent = { path: string; change: 'created' | 'changed' | 'deleted' };

/** What the service tells or asks a client. */
export interface ClientCalls {
  stateChanged(state: ServiceState): void;
  progress(task: string, message: string): void;
  logged(name: string, line: string): void;
  filesChanged(name: string, events: FileEvent[]): void;
  /** A folder's sync history has grown. `deleted` are the user's files that a sandbox deleted, newest first. */
  historyChanged(folder: string, deleted: HistoryEntry[]): void;
  warn(message: string): void;
  /** The service is exiting on purpose, and is not to be started again unasked. */
  stopping(): void;
  ask(question: Question): string | undefined;
  /** The sandbox tried to reach a host that is not on its list. `entry` may be a preset, for all of `hosts`. */
  askNetwork(name: string, entry: string, details?: { hosts: string[] }): NetworkAnswer | undefined;
  /** The client shows the page, and relays it over a `page` stream with this ticket. */
  openPage(request: PageRequest, ticket: string): void;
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
