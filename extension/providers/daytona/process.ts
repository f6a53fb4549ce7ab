import { constants } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import type { ProcessEnd, SandboxProcess, SignalName, TerminalSize } from '../../sandbox/process';
import type { DaytonaSession } from './session';

/** What a command and a terminal have in common. */
export abstract class DaytonaProcess implements SandboxProcess {
  abstract readonly id: string;
  abstract readonly stdin: Writable;
  abstract readonly stdout: Readable;
  abstract readonly stderr: Readable;
  readonly ended: Promise<ProcessEnd>;
  /** Zero until it has started. */
  pid = 0;
  private settle!: (end: ProcessEnd) => void;
  private running = true;
  private readonly signalled = new Set<number>();

  constructor(
    protected readonly session: DaytonaSession,
    /** Aborts when its sandbox's link is closing. */
    protected readonly closed: AbortSignal,
  ) {
    this.ended = new Promise((resolve) => (this.settle = resolve));
    closed.addEventListener('abort', this.detach);
  }

  abstract resize(size: TerminalSize): Promise<void>;

  /** Ends its streams, and frees what following it took. It may be called again. */
  protected abstract release(): void;

  async signal(name: SignalName): Promise<void> {
    // The signals that end a process have the same numbers everywhere.
    this.signalled.add(constants.signals[name]);
    if (this.pid > 1) await this.session.signalGroup(this.pid, name);
  }

  dispose(): void {
    if (this.running && !this.closed.aborted) this.signal('SIGHUP').catch(() => undefined);
    this.detach();
  }

  /** Stops following it, and leaves it as it is. */
  protected readonly detach = (): void => {
    this.closed.removeEventListener('abort', this.detach);
    this.running = false;
    this.settle({ kind: 'lost' });
    this.release();
  };

  /** A shell's code for a signal may also be the program's own, so it counts as one only if we sent that. */
  protected exited(code: number): void {
    this.running = false;
    if (code < 0) this.settle({ kind: 'signal' });
    else if (this.signalled.has(code - 128)) this.settle({ kind: 'signal', number: code - 128 });
    else this.settle({ kind: 'exit', code });
  }
}
