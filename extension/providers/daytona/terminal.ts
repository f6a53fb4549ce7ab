import { randomUUID } from 'node:crypto';
import { PassThrough, Writable } from 'node:stream';
import type { PtyHandle } from '@daytona/sdk';
import pLimit from 'p-limit';
import type { WebSocket } from 'ws';
import { SandpiperError } from '../../sandbox/errors';
import { planLaunch } from '../../sandbox/launch';
import { LaunchOutput } from '../../sandbox/launch-output';
import type { SpawnRequest, TerminalSize } from '../../sandbox/process';
import { Backlog } from './backlog';
import { hasStatus } from './failures';
import { DaytonaProcess } from './process';
import { commandLine, exportLines } from './session';
import type { Workspace } from './workspace';

/** Daytona always starts a login shell. The spaces keep this out of its history. */
const TYPED_LINE = `  exec /bin/sh -c 'eval "$SANDPIPER_LAUNCH"'\n`;
/** Variables travel in a header, of which proxies allow 8 KB. */
const MAX_LAUNCH_BYTES = 4000;
/** Daytona hangs up on a message of more than 64 KB. */
const MESSAGE_BYTES = 32 * 1024;
const MAX_CELLS = 1000;
const PROFILE_SECONDS = 60;
const PING_MS = 5000;
const UNANSWERED_PINGS = 4;

function clamped({ columns, rows }: TerminalSize) {
  return { cols: Math.min(columns, MAX_CELLS), rows: Math.min(rows, MAX_CELLS) };
}

export class Terminal extends DaytonaProcess {
  readonly stdout = new Backlog();
  readonly stderr = new PassThrough().end();
  readonly stdin = new Writable({
    write: (bytes: Buffer, _encoding, done) => void this.send(bytes).then(() => done()),
  });
  private sessionId = `sandpiper-${randomUUID()}`;
  /** The SDK keeps it private, and tells neither when input has left nor when the other end is silent. */
  private socket: WebSocket | undefined;
  private launching: LaunchOutput | undefined;
  private pinging: NodeJS.Timeout | undefined;
  private released = false;
  /** Or an earlier size could arrive last. */
  private readonly inTurn = pLimit(1);

  /** Daytona does not tell the pid, so it is remembered here. */
  get id(): string {
    return `${this.sessionId}:${this.pid}`;
  }

  async start(request: SpawnRequest, { root }: Workspace): Promise<void> {
    const launch = planLaunch(request, { root });
    const script = `${exportLines(launch.env)}exec ${commandLine(launch.argv)}`;
    const envs = { SANDPIPER_LAUNCH: await this.session.shortened(script, MAX_LAUNCH_BYTES) };
    const output = (this.launching = new LaunchOutput(launch));
    output.stderr.end();
    output.stdout.on('data', (bytes: Buffer) => this.stdout.add(bytes)).on('end', () => this.stdout.finish());
    const onData = (bytes: Uint8Array) => void (output.stdout.writable && output.stdout.write(bytes));

    let late = false;
    const timer = setTimeout(() => {
      late = true;
      this.detach();
    }, PROFILE_SECONDS * 1000);
    request.signal?.addEventListener('abort', this.detach);
    try {
      const options = {
        id: this.sessionId,
        cwd: '/',
        envs,
        onData,
        ...(request.terminal && clamped(request.terminal)),
      };
      this.follow(await this.session.call(() => this.session.terminals.createPty(options)));
      this.stdin.write(TYPED_LINE);
      this.pid = await output.started();
    } catch (error) {
      await this.session
        .call((signal) => this.session.processApi.deletePtySession(this.sessionId, { signal }))
        .catch(() => undefined);
      const message = `The sandbox's login profile did not finish in ${PROFILE_SECONDS} seconds. Check it.`;
      throw late ? new SandpiperError('failed', message) : error;
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener('abort', this.detach);
    }
  }

  async attach(id: string): Promise<void> {
    const { session } = this;
    const [sessionId = '', pid] = id.split(':');
    const { data } = await session.callOrClose((signal) => session.processApi.listPtySessions({ signal }), {
      repeatable: true,
    });
    if (!data.sessions?.some((other) => other.id === sessionId && other.active)) {
      throw new SandpiperError('not-found', "The terminal's program has ended.");
    }
    const onData = (bytes: Uint8Array) => this.stdout.add(Buffer.from(bytes));
    this.follow(await session.call(() => session.terminals.connectPty(sessionId, { onData })));
    [this.sessionId, this.pid] = [sessionId, Number(pid)];
  }

  async resize(size: TerminalSize): Promise<void> {
    const { session, sessionId } = this;
    const request = (signal?: AbortSignal) =>
      session.processApi.resizePtySession(sessionId, clamped(size), { signal });
    await this.inTurn(() => session.call(request, { repeatable: true })).catch((error: unknown) => {
      if (!hasStatus(error, 404, 410)) throw error;
    });
  }

  protected release(): void {
    this.released = true;
    clearInterval(this.pinging);
    this.socket?.close();
    if (this.launching) this.launching.stdout.end();
    else this.stdout.finish();
  }

  private follow(handle: PtyHandle): void {
    const socket = (this.socket = handle['ws'] as WebSocket);
    if (this.released) return socket.close();
    let unanswered = 0;
    const heard = () => (unanswered = 0);
    this.pinging = setInterval(
      () => (++unanswered > UNANSWERED_PINGS ? socket.terminate() : socket.ping()),
      PING_MS,
    );
    const finish = (code: number | undefined) => {
      if (code !== undefined) this.exited(code);
      this.detach();
    };
    // Until the socket closes, a code is one that Daytona sent. Then the SDK takes a proxy's goodbye for exit 0.
    socket.prependListener('close', (_code: number, reason: Buffer) => {
      const told = /"exitCode":\s*(-?\d+)/.exec(String(reason))?.[1];
      finish(handle.exitCode ?? (told === undefined ? undefined : Number(told)));
    });
    socket.on('pong', heard).on('message', heard);
    if (socket.readyState === socket.CLOSED) finish(handle.exitCode);
  }

  private async send(bytes: Buffer): Promise<void> {
    const { socket } = this;
    for (let start = 0; socket && start < bytes.length; start += MESSAGE_BYTES) {
      await new Promise((resolve) => socket.send(bytes.subarray(start, start + MESSAGE_BYTES), resolve));
    }
  }
}
