import type { TerminalInfo } from '../../../client/model';
import { cancelled, hasCode, messageOf, SandpiperError } from '../../../sandbox/errors';
import type { SandboxProcess, SignalName, TerminalSize } from '../../../sandbox/process';
import { printable } from '../../../sandbox/text';
import { atMost, untilAborted } from '../../../sandbox/waiting';
import type { ServiceContext } from '../../contract/feature';
import type { StoredTerminal } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Job, SandboxSession } from '../../contract/session';
import { unattended } from '../../contract/task';
import { endJobs } from '../../processes/end-jobs';
import { exitCodeOf } from '../../processes/exit-code';
import { signalForeground } from '../../processes/signal-foreground';
import { Screen } from './screen';
import { PROMPT_COMMAND } from './shell-integration';
import { TypedInput } from './typed-input';
import { Viewers, type Viewer } from './viewers';

/** A shell waits this long for the first sync, so that what was typed ahead finds a small folder complete. */
const FIRST_SYNC_MS = 2000;

export interface TerminalOwner extends Pick<ServiceContext, 'bundles' | 'redact'> {
  onPrompt: () => void;
  onDidRun: (program: readonly string[], code: number) => void;
  onDidChange: () => void;
  onDidEnd: () => void;
}

/** One terminal, which outlives its viewers and its sessions. */
export class Terminal {
  private readonly screen: Screen;
  private readonly viewers: Viewers;
  private attached?: { process: SandboxProcess; session: SandboxSession; drained: Promise<void> };
  private starting?: Promise<void>;
  private readonly typed = new TypedInput();
  private interruption?: string;
  private hadShell: boolean;
  private readonly closing = new AbortController();
  private over = false;
  private lostOutput = false;
  /** The sandbox has run without a break since the shell's link was lost, so its pid is still the shell's. */
  private unbroken = false;
  private cwd?: string;

  constructor(
    private readonly sandbox: SandboxContext,
    private state: StoredTerminal,
    private readonly owner: TerminalOwner,
  ) {
    this.hadShell = state.shell !== undefined || state.screen !== undefined;
    this.screen = new Screen({
      bundles: owner.bundles,
      size: state.size,
      stored: state.screen,
      isWatched: () => this.viewers.size > 0,
      // With nobody watching, a program that asks the terminal something would wait for ever.
      onAnswer: (data) => {
        if (this.live) this.typed.answer(this.live.stdin, data);
      },
      onLost: (reason) => sandbox.log.write(`A terminal's scrollback was dropped: ${reason}`),
      onPrompt: owner.onPrompt,
      onCwd: (cwd) => {
        if (cwd === this.cwd) return;
        this.cwd = cwd;
        sandbox.changed();
      },
    });
    this.viewers = new Viewers(this.screen);
    this.state = { ...state, screen: undefined };
  }

  get info(): TerminalInfo {
    const { id, number, owner, program } = this.state;
    return { id, number, owner, runsProgram: program && true, viewers: this.viewers.size, cwd: this.cwd };
  }

  get job(): Job | undefined {
    const { shell, program } = this.state;
    return shell && { pid: shell.pid, isShell: !program, process: this.attached?.process };
  }

  get wasUsed(): boolean {
    return this.typed.wasDelivered;
  }

  get stored(): StoredTerminal {
    return this.state;
  }

  /** For when the link has closed. */
  async storedWithScreen(): Promise<StoredTerminal> {
    await atMost(1000, this.attached?.drained ?? Promise.resolve());
    return { ...this.state, screen: (await this.screen.replay()).toString() };
  }

  private get live(): SandboxProcess | undefined {
    const { attached } = this;
    return attached && attached.session === this.sandbox.readySession ? attached.process : undefined;
  }

  attach(viewer: Viewer, size?: TerminalSize): void {
    this.viewers.add(viewer);
    if (size) this.resize(size);
    this.sandbox.changed();
    if (this.interruption !== undefined && !this.sandbox.session) {
      this.viewers.tell({ kind: 'interrupted', reason: this.interruption }, viewer);
    } else if (!this.state.shell || this.sandbox.session) {
      this.restart();
    }
  }

  detach(viewer: Viewer): void {
    this.viewers.remove(viewer);
    this.sandbox.changed();
  }

  /** Kept, in order, until a shell can take it. Typing wakes a paused sandbox. */
  async write(data: Uint8Array): Promise<void> {
    if (this.interruption !== undefined || this.over) return;
    this.sandbox.touch();
    this.typed.add(data);
    if (!this.deliver()) this.start();
    await this.typed.room();
  }

  resize(size: TerminalSize): void {
    this.state = { ...this.state, size };
    this.screen.resize(size);
    // One that is lost with its link is made up for on attaching again.
    this.attached?.process.resize(size).catch(() => undefined);
  }

  restart(): void {
    this.interruption = undefined;
    this.start();
  }

  connected(unbroken: boolean): void {
    if (this.closing.signal.aborted)
      return void this.sandbox.attempt('finish closing a terminal', () => this.close());
    this.unbroken = unbroken;
    if (this.state.shell || this.viewers.size > 0) this.restart();
  }

  /** The sandbox has gone back to a moment at which this was its shell, if it had one. */
  rewind(shell: StoredTerminal['shell'], news: string): void {
    this.state = { ...this.state, shell };
    this.typed.drop();
    this.notice(news, { always: true });
  }

  /** The sandbox is not running, and the shell went with it. */
  interrupt(reason: string): void {
    if (!this.hadShell || this.interruption !== undefined) return;
    this.forgetShell();
    if (this.state.program) return this.endProgram(reason);
    // A start that is under way is what will bring the sandbox back.
    if (!this.starting) this.waitForRestart(reason);
  }

  /** A line of ours. It would garble a full-screen program, so it is left out there unless it must be seen. */
  notice(text: string, { always = false } = {}): void {
    if (this.screen.isFullScreen && !always) return;
    const line = printable(this.owner.redact(text));
    void this.screen.write(Buffer.from(`\r\n\x1b[2m${line}\x1b[22m\r\n`));
    this.viewers.tell({ kind: 'notice', text: line });
  }

  async signal(name: SignalName): Promise<void> {
    const session = await this.sandbox.use();
    if (!this.job) throw new SandpiperError('not-found', 'This terminal has no shell.');
    await signalForeground(session, this.job, name);
  }

  async close(): Promise<void> {
    this.closing.abort(cancelled());
    await this.starting;
    try {
      const session = this.job && (await this.sandbox.use());
      // Waking may have found that the shell is gone already.
      if (session && this.job) await endJobs(session, [this.job]);
    } catch (error) {
      if (!hasCode(error, 'not-found')) throw error;
    }
    this.end(0);
  }

  end(code: number): void {
    if (this.over) return;
    this.over = true;
    this.closing.abort(cancelled());
    this.attached?.process.dispose();
    this.typed.drop();
    this.typed.disconnect();
    this.viewers.tell({ kind: 'exit', code });
    this.screen.dispose();
    if (this.state.program && this.hadShell) this.owner.onDidRun(this.state.program, code);
    this.owner.onDidEnd();
  }

  private deliver(): boolean {
    const { live } = this;
    if (live) this.typed.deliverTo(live.stdin);
    return live !== undefined;
  }

  private start(): void {
    if (this.starting || this.closing.signal.aborted) return;
    this.starting = this.bringUp()
      .catch((error: unknown) => {
        if (this.closing.signal.aborted) return;
        if (this.state.shell) this.notice(`${messageOf(error)} What you type is kept.`);
        else this.waitForRestart(messageOf(error));
      })
      .finally(() => (this.starting = undefined));
  }

  private async bringUp(): Promise<void> {
    const { sandbox } = this;
    const { signal } = this.closing;
    // The link may close again, or a destroy may begin, while the shell starts.
    while (!this.deliver()) {
      // Finding its shell again is no reason to undo a pause. The next session starts this anew.
      if (this.state.shell && !this.typed.isWaiting && !sandbox.readySession) {
        if (!sandbox.busy) return;
        await untilAborted(sandbox.unlocked(), signal);
        continue;
      }
      const session = await sandbox.use(unattended(signal));
      if (this.attached?.session === session) {
        // Others may be waiting for the lock too. Asking again at once would keep it busy for all.
        await untilAborted(sandbox.unlocked(), signal);
        continue;
      }
      await untilAborted(this.attached?.drained ?? Promise.resolve(), signal);
      if (sandbox.firstBoot) await untilAborted(atMost(FIRST_SYNC_MS, sandbox.firstBoot), signal);
      signal.throwIfAborted();
      const earlier = await this.reattach(session);
      if (!earlier && this.hadShell && this.state.program)
        return this.endProgram('The program ended while Sandpiper was not connected to it.');
      this.follow(session, earlier ?? (await this.spawn(session)));
    }
  }

  private async reattach(session: SandboxSession): Promise<SandboxProcess | undefined> {
    const { shell } = this.state;
    if (!shell) return undefined;
    if (session.capabilities.persistentTerminals.available && session.sandbox.attach) {
      try {
        const process = await session.sandbox.attach(shell.id);
        if (this.lostOutput) this.notice('Reconnected. Output from while the link was down may be missing.');
        return process;
      } catch (error) {
        if (!hasCode(error, 'not-found')) throw error;
      }
    }
    if (this.unbroken)
      await this.sandbox.attempt('end an old shell', () => endJobs(session, [{ pid: shell.pid }]));
    this.forgetShell();
    return undefined;
  }

  private async spawn(session: SandboxSession): Promise<SandboxProcess> {
    const { record, firstBoot } = this.sandbox;
    const process = await session.spawn({
      argv: this.state.program ?? session.sandbox.shell,
      env: { PROMPT_COMMAND, ...this.sandbox.variablesFor(this.state.id) },
      terminal: this.state.size,
      signal: this.closing.signal,
    });
    if (this.hadShell) {
      this.screen.resetModes((reset) => this.viewers.show(reset));
      this.notice('The earlier shell has ended. This is a new one.', { always: true });
    }
    if (!record.isolated) this.notice(`This sandbox is not isolated: ${record.isolation}`);
    if (firstBoot && record.sync) this.notice('The first sync of your folder has not ended yet.');
    this.hadShell = true;
    this.state = { ...this.state, shell: { id: process.id, pid: process.pid } };
    return process;
  }

  private follow(session: SandboxSession, process: SandboxProcess): void {
    if (this.over) return process.dispose();
    this.attached = { process, session, drained: this.pump(process, session) };
    this.resize(this.state.size);
    this.owner.onDidChange();
  }

  private async pump(process: SandboxProcess, session: SandboxSession): Promise<void> {
    await this.sandbox.attempt("read a terminal's output", async () => {
      for await (const data of process.stdout as AsyncIterable<Buffer>) {
        if (this.over) continue;
        this.sandbox.touch();
        await this.screen.write(data, (limited) => this.viewers.show(limited));
      }
    });
    const end = await process.ended;
    if (end.kind !== 'lost') {
      // A close reports survivors first, and ends the terminal itself.
      if (!this.closing.signal.aborted) this.end(exitCodeOf(end));
      return;
    }
    this.attached = undefined;
    this.typed.disconnect();
    this.lostOutput = !this.sandbox.frozenFor;
    // Only this terminal's stream broke, so no new link will come to start it again.
    if (this.sandbox.session === session && !session.sandbox.closed.aborted) {
      setTimeout(() => this.sandbox.session && this.connected(true), 250);
    }
  }

  /** Unlike a shell, it is not started again: it would do its work twice. */
  private endProgram(reason: string): void {
    this.notice(reason, { always: true });
    this.end(1);
  }

  private waitForRestart(reason: string): void {
    this.interruption = printable(this.owner.redact(reason));
    this.typed.drop();
    this.viewers.tell({ kind: 'interrupted', reason: this.interruption });
  }

  /** What was typed was meant for a program that is gone, and a new shell would run it as commands. */
  private forgetShell(): void {
    if (this.state.shell) this.typed.drop();
    this.state = { ...this.state, shell: undefined };
  }
}
