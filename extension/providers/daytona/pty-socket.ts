// The WebSocket of a terminal. The SDK's own client needs a route and a subprotocol that the published daemon lacks,
// and takes a proxy's goodbye for exit code 0.
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import type { Client } from './client';
import type * as Sdk from './sdk';

/** Daytona hangs up on a message of more than 64 KB. */
const MESSAGE_BYTES = 32 * 1024;
const CONNECT_MS = 20_000;
const PING_MS = 5000;
const UNANSWERED_PINGS = 4;

/** A text message, or the reason in a closing frame. */
const Control = z.object({
  status: z.string().optional(),
  error: z.string().optional(),
  exitCode: z.int().optional(),
});

function parseControl(bytes: Buffer): z.infer<typeof Control> {
  try {
    return Control.parse(JSON.parse(String(bytes)));
  } catch {
    return {};
  }
}

export class PtySocket {
  /** With the exit code, if Daytona told one. */
  readonly closed: Promise<number | undefined>;

  private constructor(
    private readonly socket: Sdk.WebSocket,
    onData: (bytes: Buffer) => void,
  ) {
    let exitCode: number | undefined;
    let unanswered = 0;
    let pinging: NodeJS.Timeout | undefined;
    const ping = () => (++unanswered > UNANSWERED_PINGS ? socket.terminate() : socket.ping());
    socket.on('open', () => (pinging = setInterval(ping, PING_MS)));
    socket.on('pong', () => (unanswered = 0));
    socket.on('message', (bytes: Buffer, isBinary) => {
      unanswered = 0;
      if (isBinary) onData(bytes);
      else exitCode ??= parseControl(bytes).exitCode;
    });
    this.closed = new Promise((resolve) =>
      socket.on('close', (_code, reason) => {
        clearInterval(pinging);
        resolve(exitCode ?? parseControl(reason).exitCode);
      }),
    );
  }

  /** Fails as the SDK's requests do. A session that is gone gives 410. */
  static open({ sdk, headers }: Client, url: string, onData: (bytes: Buffer) => void): Promise<PtySocket> {
    // The daemon must choose one of these. The published one knows only the first.
    const protocols = [`X-Daytona-SDK-Version~${sdk.version}`, 'X-Daytona-Pty-Exit-Control'];
    const socket = new sdk.WebSocket(url, protocols, { headers });
    const opened = new PtySocket(socket, onData);
    return new Promise((resolve, reject) => {
      const fail = (message: string, status?: number) => {
        reject(new sdk.DaytonaError(message, status));
        socket.terminate();
      };
      const timer = setTimeout(() => fail('no answer'), CONNECT_MS);
      const onControl = (bytes: Buffer, isBinary: boolean) => {
        if (isBinary) return;
        const { status, error = 'no such session' } = parseControl(bytes);
        if (status === 'error') return fail(error, 410);
        clearTimeout(timer);
        socket.off('message', onControl);
        resolve(opened);
      };
      socket.on('message', onControl).on('error', ({ message }) => fail(message));
      socket.on('unexpected-response', (_request, response) => {
        void reasonIn(response).then((reason) => fail(reason, response.statusCode));
      });
      void opened.closed.then((exitCode) => {
        clearTimeout(timer);
        if (exitCode === undefined) fail('the socket closed');
        else resolve(opened);
      });
    });
  }

  /** Returns once the bytes have left, or never will. */
  async send(bytes: Buffer): Promise<void> {
    for (let start = 0; start < bytes.length; start += MESSAGE_BYTES) {
      await new Promise((resolve) => this.socket.send(bytes.subarray(start, start + MESSAGE_BYTES), resolve));
    }
  }

  close(): void {
    this.socket.close();
  }
}

function reasonIn(response: IncomingMessage): Promise<string> {
  return new Promise((resolve) => {
    const tell = (body: string) =>
      resolve(/"message":\s*"(.*?)"[,}]/.exec(body)?.[1] ?? `HTTP ${response.statusCode}`);
    response
      .once('data', (bytes: Buffer) => tell(String(bytes)))
      .on('error', () => tell(''))
      .once('end', () => tell(''));
  });
}
