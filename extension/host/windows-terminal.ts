import { createRequire } from 'node:module';
import { Readable, Writable } from 'node:stream';
import type * as NodePty from '@lydell/node-pty';
import type { ProcessEnd, TerminalSize } from '../sandbox/process';
import { failureReporter } from './command';
import type { HostProcess, HostRequest } from './process';
import { isJobControl, killWindowsTree } from './windows-signals';

/** A ConPTY. It takes text and not bytes, and never pushes back on input. */
export function startWindowsTerminal(request: HostRequest, size: TerminalSize): HostProcess {
  const { spawn } = createRequire(import.meta.url)('@lydell/node-pty') as typeof NodePty;
  const launch = ({ argv: [program = '', ...args], cwd, env }: HostRequest) =>
    spawn(program, args, { cwd, env, cols: size.columns, rows: size.rows });
  let pty: NodePty.IPty;
  try {
    pty = launch(request);
  } catch (error) {
    pty = launch(failureReporter(request, error));
  }

  let running = true;
  let settle!: (end: ProcessEnd) => void;
  const ended = new Promise<ProcessEnd>((resolve) => (settle = resolve));
  const stdout = new Readable({ read: () => pty.resume() });
  const end = (how: ProcessEnd) => {
    if (running) stdout.push(null);
    running = false;
    settle(how);
  };
  pty.onData((text) => {
    if (running && !stdout.push(text)) pty.pause();
  });
  pty.onExit(({ exitCode }) => end({ kind: 'exit', code: exitCode >>> 0 }));

  const decoder = new TextDecoder();
  return {
    pid: pty.pid,
    ended,
    stdout,
    stderr: Readable.from([], { objectMode: false }),
    stdin: new Writable({
      write(bytes: Buffer, _encoding, done) {
        if (running) pty.write(decoder.decode(bytes, { stream: true }));
        done();
      },
    }),
    async resize({ columns, rows }) {
      if (running) pty.resize(columns, rows);
    },
    async signal(name) {
      if (!running || isJobControl(name)) return;
      if (name === 'SIGINT') pty.write('\x03');
      else killWindowsTree(pty.pid);
    },
    dispose() {
      if (running) pty.kill();
      end({ kind: 'lost' });
    },
  };
}
