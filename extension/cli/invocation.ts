import { connectToService, findService, type ConnectOptions } from '../client/connect';
import type { ServiceClient } from '../client/service-client';
import { stopService } from '../client/stop-service';
import { cancelled, Interruption } from '../sandbox/errors';
import { Console } from './console';
import { EXIT } from './exit-codes';

/** Under npm, one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1000;

/** One run of the command line: its console, its connection, and its Ctrl-C. */
export class Invocation {
  readonly console = new Console();
  private readonly interruption = new AbortController();
  private attentive = 0;
  private ignoresCtrlC = false;
  private interruptedAt?: number;
  private connecting?: Promise<ServiceClient>;

  readonly interrupted = this.interruption.signal;

  constructor(readonly installation: string) {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => this.interrupt(signal));
  }

  /** The first asks the service to stop in good order. The second does not wait for that. */
  private interrupt(signal: string): void {
    if (this.ignoresCtrlC && signal === 'SIGINT') return;
    this.interruptedAt ??= Date.now();
    if (this.attentive === 0 || Date.now() - this.interruptedAt > ECHO_MS) process.exit(EXIT.interrupted);
    this.interruption.abort(signal === 'SIGINT' ? new Interruption() : cancelled());
  }

  /** For work that heeds `interrupted` and has something to finish. Outside it, a Ctrl-C exits at once. */
  async attentively<T>(work: () => Promise<T>): Promise<T> {
    this.attentive++;
    return work().finally(() => this.attentive--);
  }

  /** While another program, such as a pager, has the terminal. */
  async ignoringCtrlC<T>(work: () => Promise<T>): Promise<T> {
    this.ignoresCtrlC = true;
    return work().finally(() => (this.ignoresCtrlC = false));
  }

  /** Wakes the sandbox while its questions can still be asked: from then on, what is typed goes into it. */
  async handOverInput(name: string): Promise<void> {
    if (this.console.canAsk) await this.task((call, task) => call.resume(name, undefined, task));
    this.console.canAsk = false;
  }

  service(): Promise<ServiceClient> {
    return (this.connecting ??= connectToService(this.options).then((client) => {
      void client.closed.then(() => (this.connecting = undefined));
      return client;
    }));
  }

  runningService(): Promise<ServiceClient | undefined> {
    return findService(this.options);
  }

  stopService() {
    return stopService(this.options);
  }

  /** A slow call, with progress. Ctrl-C cancels it, unless it is the clean-up after one. */
  async task<T>(
    run: (call: ServiceClient['call'], task: string) => Promise<T>,
    { cancellable = true } = {},
  ): Promise<T> {
    const client = await this.service();
    const options = { signal: cancellable ? this.interrupted : undefined, onProgress: this.console.progress };
    return this.attentively(() => client.task(options, (task) => run(client.call, task))).finally(() =>
      this.console.clearProgress(),
    );
  }

  private get options(): ConnectOptions {
    const { console, installation } = this;
    return {
      installation,
      handlers: {
        warn: console.warn,
        ask: console.canAsk ? (question) => (console.canAsk ? console.ask(question) : undefined) : undefined,
      },
      async confirmUpgrade({ version, running }) {
        const news = `An older Sandpiper service (${version}) is running ${running.join(', ')}.`;
        if (console.canAsk) return console.confirm(`${news} Replace it? Programs in them may end.`);
        console.warn(`${news} It is used until you run "sandpiper service stop".`);
        return false;
      },
    };
  }
}
