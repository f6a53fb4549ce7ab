// envd's process service.
import { BASE_ENVIRONMENT, HOME, type Namespace } from '../namespace/namespace';
import { Refusal, type Stream } from './wire';

const EXIT_KEPT_MS = 30_000;

interface Entry {
  pid: number;
  tag?: string;
  config: object;
  terminal: boolean;
  subscribers: Set<Stream>;
  end?: object;
}

const sizeOf = (pty) => pty && { columns: pty.size?.cols ?? 0, rows: pty.size?.rows ?? 0 };

function endEvent({ code, signal }: { code?: number; signal?: string }) {
  if (signal) return { exitCode: -1, status: `signal: ${signal}`, error: `signal: ${signal}` };
  const status = `exit status ${code}`;
  return code ? { exitCode: code, exited: true, status, error: status } : { exited: true, status };
}

export class EnvdProcesses {
  private readonly entries = new Set<Entry>();

  constructor(
    private readonly namespace: Namespace,
    private readonly environment: Record<string, string>,
    private readonly timeScale: number,
  ) {}

  async start({ process: config, pty, tag, stdin = true }, stream: Stream) {
    const answers = this.namespace.ask({
      op: 'spawn',
      argv: ['/bin/sh', '-c', 'exec "$@"', '--', config.cmd, ...(config.args ?? [])],
      cwd: config.cwd || HOME,
      env: { ...BASE_ENVIRONMENT, ...this.environment, ...config.envs },
      size: sizeOf(pty),
      stdin,
    });
    const { value } = await answers.next().catch((error) => {
      throw new Refusal('invalid_argument', `error starting process: ${error.message}`);
    });
    const entry: Entry = { pid: value.pid, tag, config, terminal: Boolean(pty), subscribers: new Set() };
    this.entries.add(entry);
    // The time-out of this call is the process's, whether or not anybody still listens.
    const kill = () => this.sendSignal({ process: entry, signal: 'SIGNAL_SIGKILL' }).catch(() => {});
    if (stream.timeoutMs) setTimeout(kill, stream.timeoutMs).unref();
    this.subscribe(entry, stream);
    for await (const answer of answers) {
      if (!answer.data) entry.end = endEvent(answer);
      const event = entry.end ? { end: entry.end } : { data: { [answer.stream]: answer.data } };
      // Output that nobody watches is lost, and one subscriber that does not read blocks the others.
      for (const subscriber of entry.subscribers) await subscriber.send({ event });
    }
    for (const subscriber of entry.subscribers) {
      if (entry.end) subscriber.end();
      else subscriber.drop(false);
    }
    setTimeout(() => this.entries.delete(entry), EXIT_KEPT_MS * this.timeScale).unref();
  }

  async connect({ process: selector }, stream: Stream) {
    const entry = this.select(selector, { orEnded: true });
    this.subscribe(entry, stream);
    if (!entry.end) return;
    await stream.send({ event: { end: entry.end } });
    stream.end();
  }

  list() {
    const live = [...this.entries].filter((entry) => !entry.end);
    return { processes: live.map(({ pid, tag, config }) => ({ pid, tag, config })) };
  }

  async update({ process: selector, pty }) {
    await this.tell({ op: 'resize', pid: this.select(selector).pid, size: sizeOf(pty) });
  }

  async sendInput({ process: selector, input }) {
    const { pid, terminal } = this.select(selector);
    const data = terminal ? input.pty : input.stdin;
    if (data === undefined) throw new Refusal('internal', 'input was written to the wrong stream');
    await this.tell({ op: 'write', pid, data });
  }

  async streamInput(frames) {
    let process;
    for await (const { start, data } of frames) {
      if (start) process = this.select(start.process);
      if (data) await this.sendInput({ process, input: data.input });
    }
  }

  async closeStdin({ process: selector }) {
    const { pid, terminal } = this.select(selector);
    if (terminal) throw new Refusal('unknown', 'cannot close stdin for a PTY process');
    await this.tell({ op: 'closeInput', pid });
  }

  /** Reaches one pid and none of its descendants, and gives up on whatever output is still unread. */
  async sendSignal({ process: selector, signal }) {
    if (!/^SIGNAL_SIG(TERM|KILL)$/.test(signal)) throw new Refusal('unimplemented', 'invalid signal');
    await this.tell({ op: 'kill', pid: this.select(selector).pid, name: signal.replace('SIGNAL_', '') });
  }

  private subscribe(entry: Entry, stream: Stream) {
    void stream.send({ event: { start: { pid: entry.pid } } });
    stream.keepAliveWith({ event: { keepalive: {} } });
    entry.subscribers.add(stream);
    stream.closed.addEventListener('abort', () => entry.subscribers.delete(stream));
  }

  private select({ pid, tag }: { pid?: number; tag?: string }, { orEnded = false } = {}) {
    const all = [...this.entries];
    const matches = (entry: Entry) => (pid ? entry.pid === pid : entry.tag === tag);
    // envd's search by tag gives up at the first process with another tag. Its order is arbitrary.
    const searched = pid ? all : all.filter((entry) => entry.tag && !entry.end).slice(0, 1);
    const entry =
      searched.find((entry) => !entry.end && matches(entry)) ??
      all.find((entry) => orEnded && entry.end && matches(entry));
    if (!entry) throw new Refusal('not_found', `process with ${pid ? `pid ${pid}` : `tag ${tag}`} not found`);
    return entry;
  }

  private async tell(request: object) {
    await this.namespace.tell(request).catch((error) => {
      throw new Refusal('internal', error.message);
    });
  }
}
