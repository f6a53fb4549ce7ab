import type { Duplex } from 'node:stream';
import pLimit from 'p-limit';
import { hasCode } from '../../sandbox/errors';
import type { ProcessEnd, SandboxProcess, SignalName, TerminalSize } from '../../sandbox/process';
import { sendSignal } from './control';
import { byPid, type EnvdClient, type ProcessStream } from './envd-client';
import { Input } from './input';

/** How envd names the signal that ended a process, in the order of Linux's numbers. */
const SIGNAL_WORDS = [
  'hangup',
  'interrupt',
  'quit',
  'illegal instruction',
  'trace/breakpoint trap',
  'aborted',
  'bus error',
  'floating point exception',
  'killed',
  'user defined signal 1',
  'segmentation fault',
  'user defined signal 2',
  'broken pipe',
  'alarm clock',
  'terminated',
];
const ENVD_SIGTERM = 15;

function endOf({ exitCode, status }: { exitCode: number; status: string }): ProcessEnd {
  if (exitCode >= 0) return { kind: 'exit', code: exitCode };
  const number = SIGNAL_WORDS.findIndex((words) => status.startsWith(`signal: ${words}`)) + 1;
  return number ? { kind: 'signal', number } : { kind: 'signal' };
}

export class E2bProcess implements SandboxProcess {
  readonly pid: number;
  readonly stdin: Input;
  readonly stdout: Duplex;
  readonly stderr: Duplex;
  readonly ended: Promise<ProcessEnd>;
  /** Settles once envd has no more to say about it. */
  readonly finished: Promise<void>;
  private readonly selector;
  private resolveEnded!: (end: ProcessEnd) => void;
  private running = true;
  /** Set while a reader's buffer is full. Calling it stops the wait. */
  private unblock?: () => void;
  private calmReports = 0;
  private readonly resizes = pLimit(1);

  constructor(
    private readonly client: EnvdClient,
    /** Its tag at envd, which unlike its pid is never reused. */
    readonly id: string,
    private readonly stream: ProcessStream,
    output: { stdout: Duplex; stderr: Duplex },
    private readonly terminal: boolean,
  ) {
    this.pid = stream.pid;
    this.selector = byPid(this.pid);
    this.stdin = new Input(client, this.pid, terminal ? 'pty' : 'stdin');
    this.stdout = output.stdout;
    this.stderr = output.stderr;
    if (terminal) this.stderr.end();
    this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
    this.finished = this.relay();
  }

  /** One at a time, or an earlier size could arrive last. */
  async resize({ columns, rows }: TerminalSize): Promise<void> {
    if (!this.terminal || !this.running) return;
    const request = { process: this.selector, pty: { size: { cols: columns, rows } } };
    const resized = this.resizes(() =>
      this.client.call((signal) => this.client.rpc.update(request, { signal }), { repeatable: true }),
    );
    await resized.catch((error) => {
      if (!hasCode(error, 'not-found', 'failed')) throw error;
    });
  }

  signal(name: SignalName): Promise<void> {
    return sendSignal(this.client, name, [-this.pid]);
  }

  dispose(): void {
    // envd would keep its input open and discard its output for ever, so it would never notice by itself.
    if (this.running) this.signal('SIGHUP').catch(() => {});
    this.detach();
  }

  /** The exit monitor has seen that it ended, while its output is still open. */
  onExit(end: ProcessEnd): void {
    this.settle(end);
    // A signal makes envd close the terminal on the jobs that are left, and drop what it has not yet read.
    this.calmReports = this.unblock ? 0 : this.calmReports + 1;
    if (!this.terminal || this.calmReports !== 2) return;
    const request = { process: this.selector, signal: ENVD_SIGTERM };
    this.client
      .call((signal) => this.client.rpc.sendSignal(request, { signal }), { repeatable: true })
      .catch(this.detach);
  }

  /** Stops following it, and leaves it as it is. */
  readonly detach = (): void => {
    this.client.closed.removeEventListener('abort', this.detach);
    this.stream.stop();
    this.unblock?.();
    this.stdout.end();
    this.stderr.end();
    this.settle({ kind: 'lost' });
  };

  private settle(end: ProcessEnd): void {
    this.running = false;
    this.resolveEnded(end);
  }

  private async relay(): Promise<void> {
    this.client.closed.addEventListener('abort', this.detach);
    for await (const event of this.stream.events) {
      if (event.case === 'end') {
        this.stdin.discard();
        this.settle(endOf(event.value));
      }
      if (event.case !== 'data' || !event.value.output.case) continue;
      const { case: name, value } = event.value.output;
      const output = name === 'stderr' ? this.stderr : this.stdout;
      if (output.writable && !output.write(value)) await this.drained(output);
    }
    this.detach();
  }

  private drained(output: Duplex): Promise<void> {
    return new Promise((resolve) => {
      const unblock = () => {
        output.off('drain', unblock).off('close', unblock);
        this.unblock = undefined;
        resolve();
      };
      output.on('drain', unblock).on('close', unblock);
      this.unblock = unblock;
    });
  }
}
