import type { BirpcReturn } from 'birpc';
import type { ClientCalls } from '../../client/model';
import type { Hello } from '../../client/wire';
import type { Task } from './task';

/** The client's calls that get no answer. */
export const CLIENT_EVENTS = [
  'stateChanged',
  'progress',
  'logged',
  'filesChanged',
  'historyChanged',
  'warn',
  'stopping',
] as const;

export type ClientEvent = (typeof CLIENT_EVENTS)[number];

/** One window, or one run of the command line. */
export interface Client {
  readonly hello?: Hello;
  readonly closed: AbortSignal;
  /** It is about to reload, so it is asked nothing more. */
  leaving: boolean;
  readonly remote: BirpcReturn<ClientCalls, object>;
  tell<Name extends ClientEvent>(name: Name, ...args: Parameters<ClientCalls[Name]>): void;
  /** Cancelled by the client's word, which may come first, or by its going. */
  runTask<T>(id: string | undefined, work: (task: Task) => Promise<T>): Promise<T>;
  cancel(id: string, reason?: Error): void;
}

export interface Clients {
  /** The one that was active last comes last. It is the likeliest to have the user's eye. */
  readonly all: readonly Client[];
  /** The editor window to ask. */
  readonly window: Client | undefined;
}
