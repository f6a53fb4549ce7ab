// The connection to one sandbox's envd. It uses the SDK's RPC client directly, because `commands` decodes
// output as text, wraps every command in a shell, and hides the keepalives that tell a dead stream from a quiet one.
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type * as Sdk from 'e2b';
import { FileError, hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import { detailOf, notRunning, outOfReach, rateLimited } from './failures';

type Rpc = Sdk.Commands['rpc'];
type Events = ReturnType<Rpc['start']> | ReturnType<Rpc['connect']>;
type Message = Events extends AsyncIterable<infer T> ? T : never;
export type ProcessEvent = NonNullable<Message['event']>['event'];

/** The numbers of the Connect protocol's codes. */
const CODES = { unknown: 2, notFound: 5, exhausted: 8, unavailable: 14 };
const RETRY_DELAYS_MS = [100, 300, 1000, 2000, 4000];
const KEEPALIVE_SECONDS = 5;
const SILENT_SECONDS = 20;

function hasConnectCode(error: unknown, ...codes: number[]): boolean {
  return hasCode(error, ...codes.map(String));
}

function isRateLimit(error: unknown): boolean {
  return (
    hasConnectCode(error, CODES.exhausted) || /HTTP 429|rate limit|too many requests/i.test(messageOf(error))
  );
}

/** The proxy's words for a paused sandbox as well as for a deleted one. */
function isNotRunning(error: unknown): boolean {
  return /sandbox.* was not found|sandbox was killed/i.test(messageOf(error));
}

function isOutage(error: unknown): boolean {
  return (
    hasConnectCode(error, CODES.unknown, CODES.unavailable) ||
    (error instanceof Error && ['SandboxUnreachableError', 'TimeoutError', 'TypeError'].includes(error.name))
  );
}

function isUnconnected(error: unknown): boolean {
  const codes = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];
  return hasCode(error, ...codes) || (error instanceof Error && isUnconnected(error.cause));
}

/** Whether a request that failed so has certainly had no effect. */
export function neverArrived(error: unknown): boolean {
  return isRateLimit(error) || isNotRunning(error) || isUnconnected(error);
}

/** envd's search by tag gives up at the first process with another tag, so a process is always named by its pid. */
export function byPid(pid: number) {
  return { selector: { case: 'pid', value: pid } } as const;
}

export class EnvdClient {
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  readonly rpc: Rpc;
  /** For requests that are streams, which `rpc` cannot send. */
  readonly streamingRpc: Rpc;
  readonly files: Sdk.Filesystem;

  constructor(private readonly sdk: Sdk.Sandbox) {
    this.rpc = sdk.commands['rpc'];
    this.streamingRpc = sdk.commands['streamingRpc'] as Rpc;
    this.files = sdk.files;
    setMaxListeners(0, this.closed);
  }

  close(reason: SandpiperError): void {
    this.closing.abort(reason);
  }

  /** Closes the link over something that went astray on it, and returns why the link is closed. */
  lose(error: unknown): SandpiperError {
    this.close(error instanceof SandpiperError ? error : outOfReach(this.detail(error)));
    return this.closed.reason as SandpiperError;
  }

  /**
   * A request that was rate limited never arrived, and is sent again. After an outage nobody knows, so only
   * one that is `repeatable` is.
   */
  async call<T>(send: (signal: AbortSignal) => Promise<T>, { repeatable = false } = {}): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      this.closed.throwIfAborted();
      // Each request has a signal of its own, because the SDK leaves its listeners on the one it is given.
      const request = new AbortController();
      const abort = () => request.abort();
      this.closed.addEventListener('abort', abort);
      try {
        return await send(request.signal);
      } catch (error) {
        if (isNotRunning(error)) this.close(notRunning());
        this.closed.throwIfAborted();
        const wait = RETRY_DELAYS_MS[attempt];
        if (!wait || !(isRateLimit(error) || (repeatable && isOutage(error)))) throw this.explain(error);
        await delay(wait, undefined, { signal: this.closed }).catch(() => {});
      } finally {
        this.closed.removeEventListener('abort', abort);
      }
    }
  }

  /**
   * Opens a process's stream, and returns once the process runs. Its events end early if `stop` is called or the
   * link closes. Output cannot be asked for again, so a stream that breaks closes the link.
   */
  async follow(
    open: (options: { signal: AbortSignal; headers: Record<string, string> }) => Events,
    { repeatable = false, asRoot = false } = {},
  ): Promise<ProcessStream> {
    const following = new AbortController();
    const stop = () => {
      this.closed.removeEventListener('abort', stop);
      following.abort();
    };
    this.closed.addEventListener('abort', stop);
    const headers = {
      'Keepalive-Ping-Interval': String(KEEPALIVE_SECONDS),
      ...(asRoot && { Authorization: `Basic ${btoa('root:')}` }),
    };
    try {
      return await this.call(
        async () => {
          const messages = open({ signal: following.signal, headers })[Symbol.asyncIterator]();
          const first = await this.next(messages);
          if (first?.case !== 'start') throw new Error('envd did not start the process');
          return {
            pid: first.value.pid,
            events: this.remainingEvents(messages, following.signal, stop),
            stop,
          };
        },
        { repeatable },
      );
    } catch (error) {
      stop();
      throw error;
    }
  }

  private async *remainingEvents(messages: AsyncIterator<Message>, stopped: AbortSignal, stop: () => void) {
    try {
      for (let event; (event = await this.next(messages));) {
        // Reading on to the stream's own end leaves the connection fit for another request.
        if (event.case === 'end') await this.next(messages).catch(() => {});
        yield event;
        if (event.case === 'end') return;
      }
      throw new Error('a stream ended early');
    } catch (error) {
      if (!stopped.aborted) this.lose(error);
    } finally {
      stop();
    }
  }

  /** Counts seconds instead of reading the clock, so that a busy or sleeping computer loses no link. */
  private async next(messages: AsyncIterator<Message>): Promise<ProcessEvent | undefined> {
    let seconds = 0;
    const silence = setInterval(() => {
      if (++seconds >= SILENT_SECONDS) this.lose('it stopped answering');
    }, 1000);
    try {
      const result = await messages.next();
      return result.done ? undefined : result.value.event?.event;
    } finally {
      clearInterval(silence);
    }
  }

  private explain(error: unknown): Error {
    if (error instanceof FileError) return error;
    if (isRateLimit(error)) return rateLimited();
    if (isOutage(error)) return outOfReach(this.detail(error));
    const code = hasConnectCode(error, CODES.notFound) ? 'not-found' : 'failed';
    return new SandpiperError(code, `The E2B sandbox refused a request (${this.detail(error)}).`);
  }

  private detail(error: unknown): string {
    return detailOf(error, this.sdk['envdAccessToken']);
  }
}

export interface ProcessStream {
  pid: number;
  events: AsyncIterable<ProcessEvent>;
  stop: () => void;
}
