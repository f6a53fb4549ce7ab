// JSON over HTTP, and the Connect protocol's JSON streams.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';

const CONNECT_STATUSES = {
  invalid_argument: 400,
  not_found: 404,
  internal: 500,
  unknown: 500,
  unimplemented: 501,
};

/** A refusal. The REST routes give a number as its code, and the Connect routes a name. */
export class Refusal extends Error {
  constructor(
    readonly code: number | keyof typeof CONNECT_STATUSES,
    message: string,
  ) {
    super(message);
  }

  get status() {
    return typeof this.code === 'number' ? this.code : CONNECT_STATUSES[this.code];
  }
}

export async function readJson(request: IncomingMessage) {
  return JSON.parse((await buffer(request)).toString() || '{}');
}

/** Reads the rest. With this much unread, Go's server hangs up, and its answer may never get through the proxy. */
export async function hangsUp(request: IncomingMessage) {
  return (await buffer(request.unpipe())).length > 256 * 1024;
}

export function sendJson(response: ServerResponse, status: number, body?: unknown) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export async function* readFrames(request: IncomingMessage) {
  let held = Buffer.alloc(0);
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    held = Buffer.concat([held, chunk]);
    while (held.length >= 5 && held.length >= 5 + held.readUInt32BE(1)) {
      const end = 5 + held.readUInt32BE(1);
      yield JSON.parse(held.subarray(5, end).toString());
      held = held.subarray(end);
    }
  }
}

export async function readOnlyFrame(request: IncomingMessage) {
  let message;
  for await (const frame of readFrames(request)) message = frame;
  return message;
}

function frame(flag: number, message: object) {
  const json = Buffer.from(JSON.stringify(message));
  const header = Buffer.from([flag, 0, 0, 0, 0]);
  header.writeUInt32BE(json.length, 1);
  return Buffer.concat([header, json]);
}

/** The answer to a streaming call. */
export class Stream {
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  /** The call's own time-out, as scaled. */
  readonly timeoutMs: number;
  private keepalive?: NodeJS.Timeout;
  private silent = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly timeScale: number,
  ) {
    this.timeoutMs = Number(response.req.headers['connect-timeout-ms'] ?? 0) * timeScale;
    response.writeHead(200, { 'content-type': 'application/connect+json' });
    const expire = () => this.end({ code: 'deadline_exceeded', message: 'context deadline exceeded' });
    const deadline = this.timeoutMs ? setTimeout(expire, this.timeoutMs) : undefined;
    this.closed.addEventListener('abort', () => [deadline, this.keepalive].forEach(clearTimeout));
    response.once('close', () => this.closing.abort());
    if (response.destroyed) this.closing.abort();
  }

  get route() {
    return this.response.req.url!;
  }

  keepAliveWith(message: object) {
    const seconds = Number(this.response.req.headers['keepalive-ping-interval'] ?? 90);
    if (this.closed.aborted) return;
    this.keepalive = setTimeout(() => void this.send(message), seconds * 1000 * this.timeScale);
  }

  /** Waits while the client does not read. */
  async send(message: object) {
    if (this.closed.aborted || this.silent) return;
    this.keepalive?.refresh();
    if (this.response.write(frame(0, message))) return;
    await once(this.response, 'drain', { signal: this.closed }).catch(() => {});
  }

  end(error?: { code: string | number; message: string }) {
    if (this.closed.aborted || this.silent) return;
    this.response.end(frame(2, error ? { error: { code: error.code, message: error.message } } : {}));
    this.closing.abort();
  }

  /** Cuts the connection, or with `silently`, leaves it open and says nothing more. */
  drop(silently: boolean) {
    if (silently) this.silent = true;
    else this.response.destroy();
  }
}
