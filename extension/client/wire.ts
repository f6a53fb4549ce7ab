// How calls and streams travel over the service's socket. An older service must understand a newer client
// well enough to be replaced, so `Hello`, `retire` and `stop` never change.
import { createBirpc, type BirpcReturn } from 'birpc';
import { Packr } from 'msgpackr/pack';
import type { WebSocket } from 'ws';
import { FileError, messageOf, SandpiperError, type ErrorCode, type FileProblem } from '../sandbox/errors';
import type { TerminalSize } from '../sandbox/process';
import type { ExecResult } from './model';

export interface Hello {
  id: string;
  /** The client's `dist` folder. */
  installation: string;
  environment: Record<string, string>;
  hostsPages: boolean;
  answers: boolean;
  followsState: boolean;
}

export type StreamInput =
  | { kind: 'data'; data: Uint8Array }
  | { kind: 'end' }
  | { kind: 'resize'; size: TerminalSize }
  | { kind: 'restart' };

/** The client closes a stream once it has read the last of these, so that none is lost to a reset. */
export type StreamOutput =
  | { kind: 'data' | 'stderr'; data: Uint8Array }
  | { kind: 'result'; result: ExecResult }
  | { kind: 'done' }
  | { kind: 'error'; error: WireError };

export type WireError =
  { code: ErrorCode; message: string; keyFor?: string } | { problem: FileProblem; path: string };

export function errorToWire(error: unknown): WireError {
  if (error instanceof FileError) return { problem: error.problem, path: error.path };
  if (error instanceof SandpiperError)
    return { code: error.code, message: error.message, keyFor: error.keyFor };
  return { code: 'failed', message: messageOf(error) };
}

export function errorFromWire(error: WireError): Error {
  if ('message' in error && /^\[birpc\] function .* not found/.test(error.message)) {
    const message = 'The service that runs is too old for that. Run "sandpiper service stop", and try again.';
    return new SandpiperError('unsupported', message);
  }
  return 'problem' in error
    ? new FileError(error.problem, error.path)
    : new SandpiperError(error.code, error.message, { keyFor: error.keyFor });
}

export function serviceLost(): SandpiperError {
  return new SandpiperError('unavailable', 'The Sandpiper service has stopped. Try again to start it anew.');
}

const packer = new Packr({ useRecords: false, variableMapSize: true });

export const encode = (message: unknown): Uint8Array => packer.pack(message);
export const decode = (bytes: Uint8Array): unknown => packer.unpack(bytes);

/** Two-way calls over a socket. Once it closes, those in flight and all later ones fail. */
export function openCalls<Remote extends object>(
  socket: WebSocket,
  local: object,
  eventNames: (keyof Remote)[] = [],
): BirpcReturn<Remote, object> {
  const calls = createBirpc<Remote, object>(local, {
    eventNames,
    timeout: -1,
    post(bytes: Uint8Array) {
      if (socket.readyState !== socket.OPEN) throw serviceLost();
      socket.send(bytes);
    },
    on: (receive) =>
      void socket.on('message', (bytes) => {
        Promise.resolve(receive(bytes)).catch(() => socket.terminate());
      }),
    serialize: (message: { e?: unknown }) =>
      encode(message.e ? { ...message, e: errorToWire(message.e) } : message),
    deserialize: (bytes: Uint8Array) => {
      const message = decode(bytes) as { e?: WireError };
      return message.e ? { ...message, e: errorFromWire(message.e) } : message;
    },
  });
  socket.on('error', () => socket.terminate());
  socket.once('close', () => void calls.$rejectPendingCalls(({ reject }) => reject(serviceLost())));
  return calls;
}
