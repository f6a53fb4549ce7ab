export type ErrorCode =
  /** The request itself is wrong; retrying it cannot help. */
  | 'usage'
  | 'not-found'
  /** The sandbox or its provider is out of reach. This never proves absence. */
  | 'unavailable'
  | 'unsupported'
  | 'needs-key'
  /** Going on would lose work, or touch the wrong sandbox. */
  | 'refused'
  /** A stored file, an image or a sandbox's answer makes no sense. */
  | 'damaged'
  | 'cancelled'
  | 'failed';

/** The message says what happened and what to do next. It is shown to the user as it is. */
export class SandpiperError extends Error {
  override name = 'SandpiperError';
  /** The provider whose API key would mend this. A failed login is `needs-key` too, and has none. */
  readonly keyFor?: string;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions & { keyFor?: string },
  ) {
    super(message, options);
    this.keyFor = options?.keyFor;
  }
}

export type FileProblem =
  | 'absent'
  | 'exists'
  /** The target is not what the change expected, or a file changed while it was read. */
  | 'changed'
  /** An ancestor is a file or a link, or a folder was needed and this is none. */
  | 'not-folder'
  /** A regular file was needed, and this is a folder, a link or a device. */
  | 'not-file'
  | 'not-empty'
  | 'denied'
  | 'full'
  | 'bad-name'
  /** A program has the file open for writing, mapped or locked. */
  | 'busy'
  /** The disk holds no links, or this user may make none. */
  | 'no-links'
  | 'failed';

const EXPLANATIONS: Record<FileProblem, string> = {
  absent: 'does not exist',
  exists: 'already exists',
  changed: 'changed in the meantime',
  'not-folder': 'is not inside a folder, or is not one',
  'not-file': 'is not a regular file',
  'not-empty': 'is not empty',
  denied: 'is not accessible: permission denied',
  full: 'does not fit: the disk is full',
  'bad-name': 'has a name that cannot be used here',
  busy: 'is being written by another program',
  'no-links':
    'is a link, which cannot be made here: FAT and exFAT have none, and Windows needs Developer Mode',
  failed: 'could not be read or written',
};

export function explainProblem(problem: FileProblem): string {
  return EXPLANATIONS[problem];
}

/** Something wrong with one path. The rest of its batch is unaffected. */
export class FileError extends Error {
  override name = 'FileError';

  constructor(
    readonly problem: FileProblem,
    readonly path: string,
    options?: ErrorOptions,
  ) {
    super(`${JSON.stringify(path)} ${explainProblem(problem)}.`, options);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether this is one of our errors, or one of the system's, with one of these codes. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

export function isDiskFull(error: unknown): boolean {
  return hasCode(error, 'ENOSPC', 'EDQUOT');
}

/** What the user asked for, so the editor shows no message for it. */
export function cancelled(): SandpiperError {
  return new SandpiperError('cancelled', 'Cancelled.');
}

/** What `Sandbox.spawn` throws once its signal has aborted. */
export function startCancelled(): SandpiperError {
  return new SandpiperError('cancelled', 'The start was cancelled.');
}

/** The reason of `Sandbox.closed` when we closed the link ourselves. */
export function linkClosed(): SandpiperError {
  return new SandpiperError('unavailable', 'The link to the sandbox was closed.');
}

/** A cancel by Ctrl-C. A command that it ends gets SIGINT first. */
export class Interruption extends SandpiperError {
  constructor() {
    super('cancelled', 'Cancelled.');
  }
}
