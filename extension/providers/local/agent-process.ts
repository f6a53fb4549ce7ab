import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { Duplex } from 'node:stream';
import { type AgentSandbox, connectAgent } from '../../agent/connect';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Sandbox } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import type { Command, Enclosure } from './isolation/isolator';

/** These only end the wait for an agent that hangs. */
const GREETING_TIMEOUT_MS = 60_000;
const EXIT_TIMEOUT_MS = 5000;
/** The agent writes to stderr only as it fails. More than this is a sandbox trying to fill the log. */
const MAX_COMPLAINT_LENGTH = 4000;

export interface Launch extends Command {
  hostname: string;
  /** Runs once the agent has answered, before anything else runs in the sandbox. */
  onStarted: () => Promise<void>;
}

/** A running local sandbox. It ends when its stdin does, and so with the service, however that ends. */
export class AgentProcess {
  readonly isolated: boolean;
  /** False from the moment that it is known to be ending. */
  running = true;
  /** Settles once the agent is gone, and with it every process of its namespace. */
  readonly gone: Promise<void>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly hostname: string;
  private readonly enclosure: Enclosure | undefined;
  private readonly onStarted: Launch['onStarted'];
  private complaint = '';
  private stream: Duplex | undefined;
  private sandbox: AgentSandbox | undefined;

  constructor(
    { argv: [program = '', ...args], cwd, env, hostname, onStarted, enclosure }: Launch,
    log: (line: string) => void,
  ) {
    this.isolated = enclosure !== undefined;
    this.hostname = hostname;
    this.onStarted = onStarted;
    const child = spawn(program, args, {
      cwd,
      env,
      stdio: ['pipe', 'pipe', 'pipe', ...(enclosure?.stdio ?? [])],
      // Out of the service's group, so that it gets to clean up after whatever ends that.
      detached: true,
      windowsHide: true,
    }) as ChildProcessWithoutNullStreams;
    this.child = child;
    const note = (more: string) => (this.complaint = (this.complaint + more).slice(0, MAX_COMPLAINT_LENGTH));
    child.on('error', (error) => note(error.message));
    child.stdin.on('error', () => undefined);
    child.stderr.setEncoding('utf8').on('data', note);
    child.stdout.on('data', (bytes: Buffer) => (this.stream ? this.stream.push(bytes) : void this.stop()));

    this.enclosure = enclosure?.around(child, log);
    this.gone = new Promise((resolve) => child.on('close', resolve)).then(async () => {
      this.running = false;
      for (const line of this.complaint.split('\n').filter(Boolean)) log(printable(line));
      this.stream?.destroy(new SandpiperError('unavailable', 'The sandbox has stopped. Its files are kept.'));
      await this.enclosure?.dispose();
    });
  }

  /** Waits until it runs. If it reached a canary, it is stopped, and this returns what it was not kept from. */
  async verify(): Promise<string | undefined> {
    try {
      await (await this.connect()).close();
      await this.onStarted();
      const breach = await this.enclosure?.seal();
      if (breach) await this.stop();
      return breach;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** The agent serves one link at a time, so an earlier one is closed first. */
  async connect(): Promise<Sandbox> {
    await this.sandbox?.close();
    if (!this.running) throw new SandpiperError('unavailable', 'The sandbox has stopped. Start it again.');
    const { stdin } = this.child;
    this.stream = new Duplex({
      read: () => undefined,
      write: (bytes: Buffer, _encoding, done) =>
        stdin.write(bytes) ? done() : void stdin.once('drain', done),
      destroy: (error, done) => {
        this.stream = undefined;
        // The bytes may have stopped within a frame, where no later link could pick up.
        if (error) void this.stop();
        done(error);
      },
    });
    const signal = AbortSignal.timeout(GREETING_TIMEOUT_MS);
    try {
      this.sandbox = await connectAgent(this.stream, { hostname: this.hostname, signal });
      // Without isolation, the sandbox's loopback is this computer's own.
      return this.enclosure?.watched(this.sandbox) ?? { ...this.sandbox, listen: undefined };
    } catch (cause) {
      await this.stop();
      const reason = signal.aborted
        ? 'it does not answer'
        : printable(this.complaint.trim()) || messageOf(cause);
      throw new SandpiperError('unavailable', `The local sandbox does not run: ${reason}`, { cause });
    }
  }

  async stop(): Promise<void> {
    this.running = false;
    this.child.stdin.destroy();
    const timer = setTimeout(() => this.child.kill('SIGKILL'), EXIT_TIMEOUT_MS);
    await this.gone.finally(() => clearTimeout(timer));
  }
}
