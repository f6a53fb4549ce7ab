import { Readable, Writable } from 'node:stream';
import { SandpiperError } from '../../sandbox/errors';
import type { Launch } from '../../sandbox/launch';
import { LaunchOutput } from '../../sandbox/launch-output';
import { findMarker } from '../../sandbox/marker';
import type { ProcessEnd, SandboxProcess, SignalName, TerminalSize } from '../../sandbox/process';
import { withTimer } from '../../sandbox/waiting';
import type { HostProcess } from '../process';
import type { ControlShell } from './control-shell';
import { firstLine, type Gateway, quote, RUN_FIRST_LINE, stop } from './gateway';
import { pipeTerminalOutput } from './terminal-output';

/** Until it is raw, a PTY would echo the first line, act on its control characters, and cut it at 4 KB. */
const OPEN_TERMINAL = `stty raw -echo -iexten && echo "sandpiper-terminal:$(tty);" && ${RUN_FIRST_LINE}`;

// ssh reports every death by a signal as 255, so a shell stays behind to turn it into 128 + N. That needs setsid,
// and cannot be done on a terminal, which only the session's first process can have.
const RUN_COMMAND =
  'command -v setsid >/dev/null && [ -r /proc/$$/stat ] || exec "$@"; ' +
  'exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit';

const WHAT_IS_LEFT = 'kill -0 "$1" && exit 10; kill -0 "-$1" && exit 11';
const LEADER_IS_LEFT = 10;
const GROUP_IS_LEFT = 11;

const FATAL_SIGNALS: Partial<Record<SignalName, number>> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGQUIT: 3,
  SIGKILL: 9,
  SIGTERM: 15,
};
export const START_SECONDS = 180;

export function startIsLate(): SandpiperError {
  const message = `The program did not start within ${START_SECONDS} s. Check the sandbox's login profile.`;
  return new SandpiperError('failed', message);
}

/** A process over there, behind a gateway's program of its own. */
export class GatewayProcess implements SandboxProcess {
  readonly id: string;
  pid = 0;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly ended: Promise<ProcessEnd>;

  private readonly output: LaunchOutput;
  private settle!: (end: ProcessEnd) => void;
  private running = true;
  private groupIsLeft = true;
  private lastFatalSignal?: number;
  private device = '';

  static async open(gateway: Gateway, controlShell: ControlShell, launch: Launch, terminal?: TerminalSize) {
    const program = await gateway.start(terminal ? OPEN_TERMINAL : RUN_FIRST_LINE, terminal);
    return new GatewayProcess(gateway, controlShell, program, launch, terminal);
  }

  private constructor(
    private readonly gateway: Gateway,
    private readonly controlShell: ControlShell,
    private readonly program: HostProcess,
    private readonly launch: Launch,
    private size: TerminalSize | undefined,
  ) {
    this.id = launch.marker;
    this.ended = new Promise((resolve) => (this.settle = resolve));
    this.output = new LaunchOutput(launch);
    this.stdout = this.output.stdout;
    program.stderr.pipe(this.output.stderr);
    if (!size) {
      program.stdout.pipe(this.output.stdout);
      this.stdin = program.stdin;
      this.stderr = this.output.stderr;
      return;
    }
    const noteInput = pipeTerminalOutput(program.stdout, this.output.stdout);
    this.stdin = new Writable({
      write(bytes: Buffer, _encoding, done) {
        program.stdin.write(bytes, done);
        noteInput();
      },
    });
    this.stderr = Readable.from([], { objectMode: false });
  }

  /** Returns once the program runs, and the control shell has been told of it. */
  async start(): Promise<void> {
    const { controlShell, program, size } = this;
    let late = false;
    const giveUp = () => {
      late = true;
      this.detach();
    };
    if (size) this.launchWhenRaw(size);
    else program.stdin.write(this.launchLine(RUN_COMMAND));
    try {
      this.pid = await withTimer(START_SECONDS * 1000, giveUp, this.output.started());
    } catch (error) {
      this.detach();
      if (late) throw startIsLate();
      await controlShell.run(':'); // A lost link is the better explanation.
      throw error;
    }
    controlShell.own(this.pid, size ? 'HUP' : 'KILL');
    void program.ended.then((end) => this.conclude(end)).catch(() => this.detach());
  }

  async resize(size: TerminalSize): Promise<void> {
    const { columns, rows } = size;
    if (!this.size || !this.running || (this.size.columns === columns && this.size.rows === rows)) return;
    this.size = size;
    if (this.gateway.passesResizes) return this.program.resize(size);
    const args = [this.pid, this.device, rows, columns].map(String);
    await this.controlShell.run('kill -0 "$1" && stty rows "$3" cols "$4" <"$2"', args);
  }

  async signal(name: SignalName): Promise<void> {
    if (!this.groupIsLeft || this.controlShell.closed.aborted) return;
    this.lastFatalSignal = FATAL_SIGNALS[name] ?? this.lastFatalSignal;
    const { code } = await this.controlShell.run(`kill -${name.slice('SIG'.length)} "-$1"`, [
      String(this.pid),
    ]);
    if (code !== 0 && !this.running) this.groupIsLeft = false;
  }

  dispose(): void {
    if (this.running && this.pid) {
      // A container's process would never notice that its program here has gone.
      this.signal('SIGHUP').catch(() => undefined);
      this.controlShell.disown(this.pid);
    }
    this.detach();
  }

  /** Ends the program on this computer, and leaves the process to the control shell. */
  detach(): void {
    this.running = false;
    stop(this.program);
    this.settle({ kind: 'lost' });
  }

  private launchWhenRaw({ columns, rows }: TerminalSize): void {
    const { stdin, stdout } = this.program;
    let heard = '';
    const listen = (bytes: Buffer) => {
      heard = heard.slice(-200) + bytes.toString('latin1');
      const device = findMarker('sandpiper-terminal', heard)?.value;
      if (device === undefined) return;
      stdout.off('data', listen);
      this.device = device;
      const modes = `stty sane ixon 38400; stty iutf8; stty rows ${rows} cols ${columns}`;
      stdin.write(this.launchLine(`${modes}; exec "$@"`));
    };
    stdout.on('data', listen);
  }

  private launchLine(run: string): string {
    const { env, argv } = this.launch;
    const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}`);
    return firstLine(...exports, `set -- ${quote(...argv)}`, run);
  }

  /** A gateway that has lost its link exits with a code too. The code counts if the control shell sees the process gone. */
  private async conclude(end: ProcessEnd): Promise<void> {
    if (!this.running) return;
    const { code: left } = await this.controlShell.run(WHAT_IS_LEFT, [String(this.pid)]);
    if (end.kind !== 'exit' || left === LEADER_IS_LEFT) return this.dispose();
    this.running = false;
    this.groupIsLeft = left === GROUP_IS_LEFT;
    this.controlShell.disown(this.pid);
    const number = this.lastFatalSignal;
    const obeyed = number !== undefined && (end.code === 128 + number || end.code === 255);
    this.settle(obeyed ? { kind: 'signal', number } : end);
  }
}
