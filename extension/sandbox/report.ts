// What is known of what a sandbox's code did. This shape is also the command line's JSON, and what is stored.

export const REPORT_PARTS = ['decoys', 'network', 'files', 'outside', 'programs'] as const;
export type ReportPart = (typeof REPORT_PARTS)[number];

export interface ReportedDecoy {
  /** A path in the home folder, as in `~/.ssh/id_rsa`, or a variable, as in `$DEPLOY_TOKEN`. */
  path: string;
  /** What it looks like, as in "SSH key". */
  kind: string;
  read: boolean;
  /** It was overwritten, moved or deleted. */
  changed: boolean;
  /** The hosts that it was addressed to, whether or not they were allowed. */
  sentTo: string[];
  /** The newest program that was running when it was first touched. That is most often the one that touched it. */
  during?: string[];
}

export interface ReportedHost {
  /** With its port, unless that is 80 or 443. */
  host: string;
  /** These three count connections and look-ups. */
  allowed: number;
  refused: number;
  failed: number;
  sentBytes: number;
  receivedBytes: number;
  /** The entry of the network list that would let it through. */
  allowWith?: string;
}

export const FILE_EFFECTS = ['add', 'modify', 'delete'] as const;
/** `synced` has reached the folder, and `waiting` could be accepted. The others are only in the sandbox. */
export const FILE_STATES = ['synced', 'waiting', 'skipped', 'ignored'] as const;

export interface ReportedFile {
  path: string;
  effect: (typeof FILE_EFFECTS)[number];
  state: (typeof FILE_STATES)[number];
  /** Why sync would hold it back in any mode. */
  held?: string;
  /** Unified, from the first hunk on, with control characters spelled out. It is for reading, and may be cut short. */
  diff?: string;
}

/** Worst first. */
export const OUTSIDE_KINDS = ['startup', 'scheduled', 'program', 'package', 'other', 'cache'] as const;

export interface ReportedPlace {
  /** A file, or a folder that stands for several. `~` is the sandbox's home folder. */
  path: string;
  kind: (typeof OUTSIDE_KINDS)[number];
  files: number;
}

export interface ReportedProgram {
  /** Of its first run. */
  argv: string[];
  /** The file that ran, which a program cannot choose as it can its first argument. */
  executable?: string;
  /** 0 for a command that Sandpiper started. A program's parent is the nearest above it that is less deep. */
  depth: number;
  runs: number;
  /** Its runs had other arguments too. */
  varied?: boolean;
  running: boolean;
}

export const SOURCES = ['outside', 'inside', 'unseen'] as const;

/** Where a part was seen from. Code that is root in the sandbox could falsify what was seen from `inside`. */
export interface Coverage {
  source: (typeof SOURCES)[number];
  /** What is missing from it, and why. */
  gap?: string;
  /** How many entries did not fit in its list. For programs, how many runs. */
  omitted: number;
}

export interface Report {
  name: string;
  identity: string;
  provider: string;
  /** Whether it had decoys, and its programs were followed. */
  inspected: boolean;
  /** When this was found out, in milliseconds since the epoch. */
  time: number;
  /** The last command that ran in it, outside a terminal. */
  command?: { argv: string[]; code: number };
  decoys: ReportedDecoy[];
  network: ReportedHost[];
  files: ReportedFile[];
  outside: ReportedPlace[];
  programs: ReportedProgram[];
  coverage: Record<ReportPart, Coverage>;
}

/** One part of a report, as it is gathered. */
export type Findings<Part extends ReportPart> = { items: Report[Part] } & Coverage;

export function unseen(gap: string) {
  return { items: [], source: 'unseen', gap, omitted: 0 } satisfies Findings<ReportPart>;
}
