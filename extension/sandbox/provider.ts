import type { Duplex } from 'node:stream';
import type { Capability } from './capabilities';
import type { Files } from './files';
import type { ImageChoice, ImageSource, PreparedImage } from './images';
import type { PageChannel, PageRequest } from './page';
import type { SandboxProcess, SpawnRequest } from './process';
import type { Tool } from './tools';

/** Flat, so that settings (`sandpiper.PROVIDER.KEY`) and flags map onto them. Never a secret. */
export type ProviderOptions = Readonly<Record<string, string | number | boolean>>;

export type Environment = Readonly<Record<string, string | undefined>>;

/** Paused keeps memory; stopped keeps files. */
export type SandboxState = 'running' | 'paused' | 'stopped' | 'absent';

/** Which sandbox a call is about. All of it is stored before `create` is called. */
export interface SandboxRef {
  /** Chosen by us and never reused. */
  identity: string;
  /** For people. Another sandbox may come to have it. */
  name: string;
  options: ProviderOptions;
  /** A private folder for whatever the provider stores about it. It is removed after the sandbox is. */
  folder: string;
  /** The provider's own id for it. Missing until `create` has returned, so also after a crash. */
  id?: string;
  /** The names of the user's other folders, which it has beside its workspace. */
  extraFolders?: readonly string[];
}

/** Where the service writes its copy of an extra folder: through these files, or at this path in the sandbox. */
export type FolderPlace = { files: Files } | { root: string };

export interface Candidate {
  id: string;
  /** The identity that it carries. One that differs from ours, or is missing, is somebody else's. */
  identity: string | undefined;
  state: Exclude<SandboxState, 'absent'>;
  /** When the provider will pause or end it by itself, in milliseconds since the epoch. */
  expiresAt?: number;
}

/** One slow step, as the user sees it. */
export interface Operation {
  signal: AbortSignal;
  /** A few words for the progress notification. */
  progress: (message: string) => void;
  /** A line for the sandbox's log. It may be called for as long as the sandbox runs. */
  log: (line: string) => void;
}

export interface Creation extends Operation {
  /**
   * Copies the user's folder into an empty workspace, for a provider that can write one faster before the sandbox
   * runs. `files` need only take what is new, and must give it the stamps that the running sandbox will.
   */
  prefill?: (files: Files) => Promise<void>;
}

export interface Traits {
  isolated: boolean;
  /** A few words on how it is isolated, or on why it is not. */
  isolation: string;
  /** The service adds `git`, `search` and `agents`, which need nothing of a provider. */
  capabilities: readonly Capability[];
}

/** Where code runs, fastest first. `auto` never picks `remote`. */
export const SPEEDS = ['native', 'emulated', 'remote'] as const;
export type Speed = (typeof SPEEDS)[number];

export interface Problem {
  /** One sentence. */
  summary: string;
  /** What to do about it, with the exact command where there is one. */
  remedy: string;
}

/** What a new sandbox would be like, found without making one. */
export interface Checkup {
  /** Why it would not boot, or would lack the isolation that its options ask for. */
  problem?: Problem;
  /** Missing where only a boot could tell. */
  tools?: readonly Tool[];
  /** What else the user should know before booting, a sentence each. */
  notes?: readonly string[];
}

/** A row of the boot picker. */
export interface Variant {
  label: string;
  description: string;
  options: ProviderOptions;
}

export interface Provider {
  readonly id: string;
  readonly variants: readonly Variant[];
  readonly speed: Speed;
  /** The environment variable that holds its key, if it needs one. */
  readonly keyVariable?: string;
  /** Options that may differ from one start to the next. The others are fixed at boot. */
  readonly startOptions?: readonly string[];
  /** An option with no default. The boot picker asks for it with this prompt. */
  readonly requires?: { option: string; prompt: string };
  /** The options that a project's own files may choose, by their key in .sandpiper.json. */
  readonly projectOptions?: { image?: string; template?: string };
  /**
   * Every variable that decides which server it talks to, with the value that it has or that an option gives it.
   * A sandbox keeps those that it was booted with, and a key goes only where its own client would send it.
   */
  readonly endpoint?: (options: ProviderOptions, environment: Environment) => Environment;
  /** This provider with other variables than its context's, for one sandbox or one client. `endpoint` needs it. */
  withEnvironment?(environment: () => Environment): Provider;
  /** Fills in defaults. Throws `usage` for an unknown key or a bad value. */
  resolveOptions(given: ProviderOptions): ProviderOptions;
  traits(options: ProviderOptions): Promise<Traits>;
  /** Looks anew each time, and changes nothing. A provider with `list` is examined through that instead. */
  examine?(options: ProviderOptions, signal: AbortSignal): Promise<Checkup>;
  /** Options that give a sandbox these tools, such as an image. They yield to the user's own. */
  optionsFor?(tools: readonly Tool[]): ProviderOptions;

  /** Pulls or builds the image that a folder describes, which `create` is then given as its `choice`. */
  readonly prepareImage?: (
    ref: SandboxRef,
    source: ImageSource,
    operation: Operation,
  ) => Promise<PreparedImage>;
  /** Returns its id once it runs. After a failure or a cancel, the caller finds and destroys what is left. */
  create(ref: SandboxRef, operation: Creation, choice?: ImageChoice): Promise<string>;
  /** Everything that could be taken for this sandbox. Empty proves absence: it throws when it cannot tell. */
  find(ref: SandboxRef): Promise<Candidate[]>;
  /** Never wakes: it throws `unavailable` unless the sandbox runs. */
  connect(ref: SandboxRef, operation: Operation): Promise<Sandbox>;
  /** Makes a paused or stopped sandbox run. Does nothing to one that runs. */
  start(ref: SandboxRef, operation: Operation): Promise<void>;
  /** Deletes the candidate with `ref.id`. Succeeds if it is gone already. */
  destroy(ref: SandboxRef): Promise<void>;

  /** Whether `destroy` only lets go of the workspace, and leaves its files where they are. */
  keepsFiles?(options: ProviderOptions): boolean;
  /** Whether the home folder outlives the sandbox, as an account's on another computer does. */
  readonly keepsHome?: boolean;
  /** Whether it can end without notice while this computer runs on, and then loses what it has not flushed. */
  readonly losesUnflushedWrites?: boolean;
  /**
   * Whether every sandbox of this provider has such a process, as it has an init. If this is set, any other process,
   * even a quiet one in the background, keeps the sandbox from being paused as idle.
   */
  readonly isOwnProcess?: (process: { name: string; session?: number }) => boolean;
  /** Called with the link closed. It leaves the sandbox paused, or stopped where memory cannot be kept. */
  pause?(ref: SandboxRef, operation: Operation): Promise<void>;
  /** Ends a sandbox that lives inside the service, keeping its files. One without this outlives the service. */
  stop?(ref: SandboxRef): Promise<void>;
  /** Completes what it does in the background, before the service exits. */
  finish?(): Promise<void>;
  /**
   * Frees what sandboxes share, such as images, and none of the remaining ones needs. With `spares`, that includes
   * what would only make the next boot faster.
   */
  release?(remaining: readonly SandboxRef[], options?: { spares?: boolean }): Promise<void>;
  /** Makes or finds the place for one of `ref.extraFolders`. The sandbox sees it as `../NAME`, read-only if that can be. */
  placeFolder?(ref: SandboxRef, sandbox: Sandbox, name: string, signal: AbortSignal): Promise<FolderPlace>;
  /** How many bytes the sandbox alone takes of this computer's disk. It never wakes it. */
  diskUse?(ref: SandboxRef): Promise<number>;
  /** Pushes `expiresAt` back, never forward. Returns a warning when the plan's cap is near. */
  renew?(ref: SandboxRef): Promise<{ expiresAt: number; warning?: string } | undefined>;
  /** Every sandbox of the account. One is adopted by storing a ref with its id and identity. */
  list?(options: ProviderOptions): Promise<(Candidate & { label: string })[]>;
  /** For a provider that enforces the network list itself: lets the sandbox reach these hosts and no other. */
  allowHosts?(ref: SandboxRef, hosts: readonly string[]): Promise<void>;
  readonly checkpoints?: Checkpoints;
  readonly templates?: Templates;
}

/**
 * A sandbox's installed tools and caches, with nothing of its workspace. A template is a folder, which the service
 * removes. Until then `release` is given a ref for it, so that what it needs is kept.
 */
export interface Templates {
  /**
   * Fills the empty `folder` while the sandbox runs on. Returns the options that every sandbox made from the
   * template must have.
   */
  save(ref: SandboxRef, sandbox: Sandbox, folder: string, operation: Operation): Promise<ProviderOptions>;
  /** As `Provider.create`. The sandbox outlives the template. */
  create(ref: SandboxRef, folder: string, operation: Operation): Promise<string>;
}

/**
 * Whole machines, with disk and memory in step. `save` and `restore` are called with the link closed, and may
 * leave the sandbox running or paused. Terminals can be attached to in whatever comes of a checkpoint.
 */
export interface Checkpoints {
  /** Returns the checkpoint's id. The sandbox is running or paused. */
  save(ref: SandboxRef, operation: Operation): Promise<string>;
  /**
   * Works in any state, and a failure or a kill leaves the sandbox as it was or wholly restored. Returns the
   * sandbox's id. A new one carries the same identity, and the caller then destroys the old one.
   */
  restore(ref: SandboxRef, checkpoint: string, operation: Operation): Promise<string>;
  /** As `Provider.create`, from another sandbox's checkpoint. The copy outlives both. */
  fork(ref: SandboxRef, source: SandboxRef, checkpoint: string, operation: Operation): Promise<string>;
  /** Succeeds if it is gone already, also after the sandbox is. */
  remove(ref: SandboxRef, checkpoint: string): Promise<void>;
}

/** A link to a running sandbox. */
export interface Sandbox {
  /** Where the workspace is, as the sandbox sees it. */
  readonly root: string;
  /** The argv of an interactive shell. */
  readonly shell: readonly string[];
  /** Whether `sh` and the usual tools are there. False only for a local shell on Windows. */
  readonly posix: boolean;
  /** Aborts when the link has closed, with a `SandpiperError` that says why. Later calls fail at once. */
  readonly closed: AbortSignal;
  /** What its provider declares and this link cannot do, each with a sentence on why. */
  readonly lacks?: Readonly<Partial<Record<Capability, string>>>;
  readonly files?: Files;
  spawn(request: SpawnRequest): Promise<SandboxProcess>;
  /** Takes over a terminal's process from an earlier link. Throws `not-found` if it is gone. */
  attach?(id: string): Promise<SandboxProcess>;
  /** Connects to a TCP port on the sandbox's loopback. Each half closes by itself. Throws `unavailable` if refused. */
  dial?(port: number): Promise<Duplex>;
  /** Listens on the sandbox's loopback for as long as the link is open. */
  listen?(port: number, onConnection: (connection: Duplex) => void, options?: ListenOptions): Promise<void>;
  /** The same for UDP, where each datagram may get one in reply. Throws `unsupported` if the agent is too old. */
  answerDatagrams?(port: number, answer: (question: Buffer) => Promise<Buffer | undefined>): Promise<void>;
  /** Set where its loopback is this computer's own although it is isolated. Its proxy must listen on this port. */
  readonly sharedLoopback?: { proxyPort: number };
  /** A sentence on how its programs can reach the network without the list, if they can. */
  readonly networkBypass?: string;
  /** For a provider that gives ports addresses of their own. `audience` is a sentence on who can reach it. */
  portUrl?(port: number): { url: string; audience: string };
  /** Ends the link and its commands. With `attach`, terminals live on. */
  close(): Promise<void>;
}

export interface ListenOptions {
  /** Another of the loopback's IPv4 addresses than 127.0.0.1. Only where `answerDatagrams` has worked. */
  address?: string;
  /** Stops the listening sooner. Connections that are open go on. */
  signal?: AbortSignal;
}

/** What the service hands a provider. */
export interface ProviderContext {
  /** Holds the built bundles, for as long as the service runs. */
  readonly bundles: string;
  /** The `dist` folder of the newest client, with the guest image in `guest/`. An upgrade may delete it. */
  readonly installation: () => string;
  /** This provider's own folder, for what its sandboxes share. It may not exist yet. */
  readonly folder: string;
  /** The PATH, locale and the like of the client that was active last, and this provider's key. */
  readonly environment: () => Environment;
  /** Undefined when nobody is there to answer, or they decline. */
  readonly ask: (question: Question) => Promise<string | undefined>;
  /** Tells whoever is connected of something that is worth knowing, and is no failure. */
  readonly warn: (message: string) => void;
  /** Shows a page in an editor window. Undefined when no window is connected. */
  readonly openPage: (request: PageRequest) => Promise<PageChannel | undefined>;
}

export interface Question {
  message: string;
  /** Without choices, the answer is typed. */
  choices?: string[];
  secret?: boolean;
}
