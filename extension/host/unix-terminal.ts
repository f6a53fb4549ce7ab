// A PTY, on node-pty's native half alone. Its JavaScript half stalls the event loop on a large paste, and drops
// the output that is still unread 200 ms after an exit. Every private call is in this file.
import { closeSync, constants, existsSync, openSync, readSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { OnReadOpts, SocketConstructorOpts } from 'node:net';
import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import { hasCode } from '../sandbox/errors';
import type { ProcessEnd, TerminalSize } from '../sandbox/process';
import { groupSignaller, type HostProcess, type HostRequest } from './process';

interface NativePty {
  fork(
    file: string,
    args: string[],
    env: string[],
    cwd: string,
    columns: number,
    rows: number,
    uid: number,
    gid: number,
    utf8: boolean,
    helperPath: string,
    onExit: (code: number, signal: number) => void,
  ): { fd: number; pid: number; pty: string };
  resize(fd: number, columns: number, rows: number): void;
}

const READ_BYTES = 16_384;
/** More than a PTY holds. It only stops a descendant that goes on writing from holding up the end. */
const MAX_FINAL_BYTES = 262_144;
/** Node cannot wait for a PTY to take input, so a full one is tried again, ever less often up to this. */
const MAX_RETRY_MS = 50;

export class UnixTerminal implements HostProcess {
  readonly pid: number;
  readonly signal: HostProcess['signal'];
  readonly ended: Promise<ProcessEnd>;
  readonly stderr = Readable.from([], { objectMode: false });
  readonly stdout = new Readable({ highWaterMark: READ_BYTES, read: () => this.reader.resume() });
  readonly stdin = new Writable({
    write: (bytes: Buffer, _encoding, done) => void this.write(bytes).then(() => done()),
  });
  private readonly native: NativePty;
  private readonly master: number;
  /** Held open, so that a program that closes its streams just before it exits is not hung up on. */
  private readonly slave: number;
  private readonly reader: ReadStream;
  private end!: (end: ProcessEnd) => void;
  private closed = false;

  /** `terminals` holds the descriptors of all open PTYs, and is kept up to date with this one's. */
  constructor(
    { argv, cwd, env }: HostRequest,
    { columns, rows }: TerminalSize,
    private readonly terminals: Set<number>,
  ) {
    const require = createRequire(import.meta.url);
    const binaries = `@lydell/node-pty-${process.platform}-${process.arch}`;
    const helper = process.platform === 'darwin' ? require.resolve(`${binaries}/spawn-helper`) : '';
    this.native = require(`${binaries}/pty.node`) as NativePty;
    this.ended = new Promise((resolve) => (this.end = resolve));

    const [shell, ...args] = launcher(terminals);
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const onExit = (code: number, signal: number) => {
      this.readTheRest();
      this.close(signal ? { kind: 'signal', number: signal } : { kind: 'exit', code });
    };
    const child = this.native.fork(
      shell,
      [...args, ...argv],
      variables,
      cwd,
      columns,
      rows,
      -1,
      -1,
      true,
      helper,
      onExit,
    );
    this.pid = child.pid;
    this.signal = groupSignaller(this);
    this.master = child.fd;
    terminals.add(child.fd);

    // With `onread`, the socket buffers nothing that closing it could lose.
    const options: SocketConstructorOpts & { onread: OnReadOpts } = {
      allowHalfOpen: true,
      onread: {
        buffer: Buffer.allocUnsafe(READ_BYTES),
        callback: (length, buffer) => this.stdout.push(Buffer.from(buffer.subarray(0, length))),
      },
    };
    this.reader = new ReadStream(child.fd, options).on('error', () => terminals.delete(child.fd));
    this.slave = openSync(child.pty, constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
  }

  async resize({ columns, rows }: TerminalSize): Promise<void> {
    if (!this.reader.destroyed) this.native.resize(this.master, columns, rows);
  }

  dispose(): void {
    if (!this.closed) void this.signal('SIGHUP');
    this.close({ kind: 'lost' });
  }

  private async write(bytes: Buffer): Promise<void> {
    let retryMs = 1;
    for (let offset = 0; offset < bytes.length && !this.reader.destroyed;) {
      try {
        offset += writeSync(this.master, bytes, offset);
        retryMs = 1;
      } catch (error) {
        if (!hasCode(error, 'EAGAIN')) return;
        await sleep(retryMs);
        retryMs = Math.min(retryMs * 2, MAX_RETRY_MS);
      }
    }
  }

  private readTheRest(): void {
    for (let total = 0; total < MAX_FINAL_BYTES && !this.reader.destroyed;) {
      const buffer = Buffer.allocUnsafe(READ_BYTES);
      try {
        const length = readSync(this.master, buffer);
        if (length === 0) return;
        total += length;
        this.stdout.push(buffer.subarray(0, length));
      } catch {
        return; // It is empty.
      }
    }
  }

  private close(end: ProcessEnd): void {
    if (this.closed) return;
    this.closed = true;
    if (!this.reader.destroyed) this.terminals.delete(this.master);
    this.reader.destroy();
    closeSync(this.slave);
    this.stdout.push(null);
    this.end(end);
  }
}

/**
 * A shell that replaces itself with the program, and so exits 127 or 126 if it cannot. node-pty lets children
 * inherit the other PTYs, which would then never hang up. Only bash can close descriptors above 9.
 */
function launcher(terminals: ReadonlySet<number>): [string, ...string[]] {
  if (!existsSync('/bin/bash')) return ['/bin/sh', '-c', 'exec "$@"', 'sh'];
  const closings = [...terminals].map((descriptor) => `${descriptor}>&-`).join(' ');
  return ['/bin/bash', '-p', '-c', `exec ${closings}; exec -- "$@"`, 'sh'];
}
