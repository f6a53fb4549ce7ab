import { randomUUID } from 'node:crypto';
import { PassThrough, Writable } from 'node:stream';
import pLimit from 'p-limit';
import { quote } from '../../files/shell/syntax';
import { SandpiperError } from '../../sandbox/errors';
import { checkRequest, planLaunch } from '../../sandbox/launch';
import { LaunchOutput } from '../../sandbox/launch-output';
import type { SpawnRequest, TerminalSize } from '../../sandbox/process';
import { withAbortListener, withTimer } from '../../sandbox/waiting';
import { Backlog } from './backlog';
import { EndMarker, withEndMarker } from './end-marker';
import { hasStatus, Refusal } from './failures';
import { DaytonaProcess } from './process';
import type { PtySocket } from './pty-socket';
import { commandLine, exportLines } from './session';
import { JOIN_PATHS, type Workspace } from './workspace';

/** Daytona always starts a login shell. The spaces keep this out of its history, and answer zsh's one-key questions. */
const TYPED_LINE = `  exec /bin/sh -c 'eval "$SANDPIPER_LAUNCH"'\n`;
const MAX_CELLS = 1000;
const PROFILE_SECONDS = 60;

function clamped({ columns, rows }: TerminalSize) {
  return { cols: Math.min(columns, MAX_CELLS), rows: Math.min(rows, MAX_CELLS) };
}

function programEnded(): SandpiperError {
  return new SandpiperError('not-found', "The terminal's program has ended.");
}

function noSocket({ detail }: Refusal): SandpiperError {
  return new SandpiperError(
    'unavailable',
    `The terminal could not connect to Daytona (${detail}). Try again, and check that your network allows WebSockets.`,
  );
}

export class Terminal extends DaytonaProcess {
  readonly stdout = new Backlog();
  readonly stderr = new PassThrough().end();
  readonly stdin = new Writable({
    write: (bytes: Buffer, _encoding, done) =>
      void Promise.resolve(this.socket?.send(bytes)).then(() => done()),
  });
  private sessionId = `sandpiper-${randomUUID()}`;
  private endMarker = new EndMarker(this.sessionId);
  private socket: PtySocket | undefined;
  private launching: LaunchOutput | undefined;
  private released = false;
  /** Or an earlier size could arrive last. */
  private readonly inTurn = pLimit(1);

  /** Daytona does not tell the pid, so it is remembered here. */
  get id(): string {
    return `${this.sessionId}:${this.pid}`;
  }

  async start(request: SpawnRequest, { root, shell, imagePath }: Workspace): Promise<void> {
    checkRequest(request);
    // An interactive shell must lead its session itself, or it could not be told from a job that keeps it busy.
    const isShell = request.argv.length === 1 && request.argv[0] === shell;
    const argv = isShell ? request.argv : withEndMarker(request.argv, this.sessionId);
    const launch = planLaunch({ ...request, argv }, { root });
    const script = await this.session.shortened(`${JOIN_PATHS}
PATH=$(join_paths "$PATH" ${quote(imagePath)})
${exportLines(launch.env)}exec ${commandLine(launch.argv)}`);
    const output = (this.launching = new LaunchOutput(launch));
    output.stderr.end();
    output.stdout.on('data', (bytes: Buffer) => this.stdout.add(bytes)).on('end', () => this.stdout.finish());

    const begin = async () => {
      await this.createSession(script, request.terminal);
      await this.connect();
      this.stdin.write(TYPED_LINE);
      this.pid = await output.started();
    };
    let late = false;
    const giveUp = () => {
      late = true;
      this.detach();
    };
    try {
      await withAbortListener(request.signal, this.detach, () =>
        withTimer(PROFILE_SECONDS * 1000, giveUp, begin()),
      );
    } catch (error) {
      await this.deleteSession();
      const message = `The sandbox's login profile did not finish in ${PROFILE_SECONDS} seconds. Check it.`;
      throw late ? new SandpiperError('failed', message) : error;
    }
  }

  async attach(id: string): Promise<void> {
    const { session } = this;
    const [sessionId = '', pid] = id.split(':');
    const { data } = await session.callOrClose((signal) => session.processApi.listPtySessions({ signal }), {
      repeatable: true,
    });
    if (!data.sessions?.some((other) => other.id === sessionId && other.active)) throw programEnded();
    this.sessionId = sessionId;
    this.endMarker = new EndMarker(sessionId);
    await this.connect({ attaching: true });
    // Only now, since a terminal that is disposed of after a failure must not hang up on the program.
    this.pid = Number(pid);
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
    this.socket?.close();
    this.show(this.endMarker.flush());
    if (this.launching) this.launching.stdout.end();
    else this.stdout.finish();
  }

  /** Its shell starts when a socket connects. */
  private async createSession(script: string, size: TerminalSize | undefined): Promise<void> {
    const { session } = this;
    const envs = { SANDPIPER_LAUNCH: script };
    const request = { id: this.sessionId, cwd: '/', envs, lazyStart: true, ...(size && clamped(size)) };
    await session
      .call((signal) => session.processApi.createPtySession(request, { signal }), { repeatable: true })
      .catch((error: unknown) => {
        // A conflict is with our own first try.
        if (!hasStatus(error, 409)) throw error;
      });
  }

  private async deleteSession(): Promise<void> {
    const { session, sessionId } = this;
    await session
      .call((signal) => session.processApi.deletePtySession(sessionId, { signal }), { repeatable: true })
      .catch(() => undefined);
  }

  private async connect({ attaching = false } = {}): Promise<void> {
    const socket = await this.session
      .openSocket(this.sessionId, (bytes) => this.receive(bytes))
      .catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        if (attaching && error.status === 410) throw programEnded();
        // The next link attaches again.
        if (attaching && error.closesLink) this.session.close(error);
        throw noSocket(error);
      });
    this.socket = socket;
    if (this.released) socket.close();
    void socket.closed.then((code) => this.finish(code));
  }

  private receive(bytes: Buffer): void {
    if (this.endMarker.code !== undefined) return;
    this.show(this.endMarker.filter(bytes));
    if (this.endMarker.code !== undefined) void this.deleteSession().then(() => this.finish());
  }

  private show(bytes: Buffer): void {
    if (bytes.length === 0) return;
    if (!this.launching) this.stdout.add(bytes);
    else if (this.launching.stdout.writable) this.launching.stdout.write(bytes);
  }

  private finish(told?: number): void {
    const code = this.endMarker.code ?? told;
    if (code !== undefined) this.exited(code);
    this.detach();
  }
}
