// The numbers of docs/agent-protocol.md.
import { type ErrorCode, SandpiperError } from '../sandbox/errors';
import type { SignalName } from '../sandbox/process';

export const VERSION = 1;
/** Counts the optional additions to this version. A side that names none speaks revision 0. */
export const REVISION = 2;

export const FRAME = {
  hello: 1,
  ready: 2,
  goodbye: 3,
  shutdown: 4,
  close: 5,
  cancel: 6,
  data: 7,
  end: 8,
  credit: 9,
  started: 10,
  exit: 11,
  resize: 12,
  signal: 13,
  opened: 14,
  drained: 15,
  spawn: 32,
  attach: 33,
  scan: 34,
  stat: 35,
  read: 36,
  apply: 37,
  flush: 38,
  watch: 39,
  dial: 40,
  listen: 41,
  accept: 42,
  datagrams: 43,
} as const;

export const LINK_CHANNEL = 0;
export const STREAM = { input: 0, output: 1, errors: 2 } as const;
export const WATCH_RECORD = { changed: 1, overflow: 2, added: 3 } as const;

/** A `CLOSE` frame's status is an index into this. */
export const STATUSES: readonly (ErrorCode | 'done')[] = [
  'done',
  'failed',
  'not-found',
  'damaged',
  'unsupported',
];

export const SIGNAL_NUMBERS: Readonly<Record<SignalName, number>> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGQUIT: 3,
  SIGKILL: 9,
  SIGTERM: 15,
  SIGCONT: 18,
  SIGSTOP: 19,
  SIGTSTP: 20,
};

export const MAX_PAYLOAD = 65_536;
export const MAX_SPAWN_PAYLOAD = 1_048_576;
export const MAX_DATA = 32_768;
export const MAX_CHUNK = 65_536;
export const MAX_AGENT_STRING = 8192;
export const MAX_DATAGRAM = 1500;
export const MAX_PATH = 4096;

export const INPUT_WINDOW = 65_536;
/** All that is in flight must be drawn before Ctrl-C shows, so a terminal gets little. */
export const TERMINAL_WINDOW = 16_384;
/** Enough to keep a link busy, and little enough that an echo behind it does not wait long. */
export const BULK_WINDOW = 262_144;
/** Smaller, because many connections can be open at once. */
export const SOCKET_WINDOW = 65_536;
/** How many connections to one listener are open at once. Later ones wait in the sandbox. */
export const MAX_ACCEPTED = 64;

export function violation(what: string): SandpiperError {
  return new SandpiperError(
    'damaged',
    `The sandbox's agent broke the protocol (${what}), so the link to it was closed. Start the sandbox again.`,
  );
}
