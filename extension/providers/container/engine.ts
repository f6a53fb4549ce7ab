import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify, stripVTControlCharacters } from 'node:util';
import { asUser, type Gateway, errorSummary, searchPathOf } from '../../host/gateway/gateway';
import { ProcessHost } from '../../host/process-host';
import { findProgram } from '../../host/programs';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { ProviderContext } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import { parseResources, type Resources } from './limits';
import { cancellationOf, untilCancelled } from '../../sandbox/waiting';
import type { EngineName } from './options';

const ANSWER_MS = 120_000;
const MOST_OUTPUT = 2 ** 26;

const DIALECTS = {
  docker: {
    label: 'Docker',
    store: '{{.ID}}',
    resources: '{{.MemTotal}} {{.NCPU}} {{if .MemoryLimit}}memory{{end}} {{if .CPUCfsQuota}}cpu{{end}}',
    // Docker cannot do without such keys, and holds back the first until it has seen the next. Its own are Ctrl-P, Ctrl-Q.
    detachKeys: 'ctrl-^,ctrl-_,ctrl-^,ctrl-],ctrl-^,ctrl-@',
    createFlags: [],
  },
  podman: {
    label: 'Podman',
    store: '{{.Store.GraphRoot}}',
    // With cgroup v1, only root can use the controllers that are listed.
    resources:
      '{{with .Host}}{{.MemTotal}} {{.CPUs}} ' +
      '{{if or (eq .CgroupsVersion "v2") (not .Security.Rootless)}}{{.CgroupControllers}}{{end}}{{end}}',
    detachKeys: '',
    // It would pass on this computer's proxy variables, with any password in them.
    createFlags: ['--http-proxy=false'],
  },
};

/** What points `docker` or `podman` at an engine, or at the files that name one and let us in. */
export const ENGINE_VARIABLES = [
  ...[
    'DOCKER_HOST',
    'DOCKER_CONTEXT',
    'DOCKER_CONFIG',
    'DOCKER_CERT_PATH',
    'DOCKER_TLS',
    'DOCKER_TLS_VERIFY',
  ],
  ...['CONTAINER_HOST', 'CONTAINER_CONNECTION', 'CONTAINER_SSHKEY', 'PODMAN_CONNECTIONS_CONF'],
  ...['CONTAINERS_CONF', 'CONTAINERS_CONF_OVERRIDE', 'CONTAINERS_STORAGE_CONF'],
];

interface RunOptions {
  signal?: AbortSignal;
  /** With this, it may take as long as it needs. */
  log?: (line: string) => void;
  /** Added to the user's own. */
  variables?: Record<string, string>;
  /** Ends it, in place of a signal, when it is cancelled or prints too much. */
  stop?: (child: ChildProcess) => Promise<void>;
}

/** The user's own `docker` or `podman` command. */
export class Engine {
  readonly label: string;
  readonly createFlags: readonly string[];
  /** As of the last `store`, which asks for both at once because an answer is slow. */
  resources: Resources = {};

  constructor(
    private readonly context: ProviderContext,
    readonly name: EngineName,
  ) {
    ({ label: this.label, createFlags: this.createFlags } = DIALECTS[name]);
  }

  /** The first of these that answers, and its `store`. */
  static async choose(context: ProviderContext, names: readonly EngineName[], signal: AbortSignal) {
    const failures: string[] = [];
    for (const engine of names.map((name) => new Engine(context, name))) {
      try {
        return { engine, store: await engine.store(signal) };
      } catch (error) {
        if (signal.aborted) throw error;
        failures.push(messageOf(error));
      }
    }
    throw new SandpiperError(
      'unavailable',
      `No container engine answers. Install or start one, or choose another provider. ${failures.join(' ')}`,
    );
  }

  /** Tells this engine from another one that the same command may be pointed at. */
  async store(signal?: AbortSignal): Promise<string> {
    const dialect = DIALECTS[this.name];
    const format = `${dialect.store}{{println}}${dialect.resources}`;
    const printed = await this.run('answer', ['info', '--format', format], { signal });
    const [store, resources = ''] = printed.split('\n').map((line) => line.trim());
    this.resources = parseResources(resources);
    if (store) return store;
    throw new SandpiperError('unavailable', `${this.label} is installed, but its engine is not running.`);
  }

  /** Returns its stdout. `purpose` completes "Docker could not …". */
  async run(
    purpose: string,
    args: readonly string[],
    { signal, log, variables, stop }: RunOptions = {},
  ): Promise<string> {
    if (stop) signal?.throwIfAborted();
    const { cwd, env } = asUser(this.context);
    const running = promisify(execFile)(this.program(), args, {
      cwd,
      env: { ...env, ...variables },
      signal: stop ? undefined : signal,
      timeout: log ? 0 : ANSWER_MS,
      maxBuffer: stop ? Infinity : MOST_OUTPUT,
      windowsHide: true,
    });
    const { stdin, stdout, stderr } = running.child;
    stdin?.end();
    let printed = 0;
    let stopping: Promise<void> | undefined;
    const end = () => void (stopping ??= stop?.(running.child));
    signal?.addEventListener('abort', end);
    for (const input of [stdout, stderr]) {
      if (input && log) createInterface({ input }).on('line', (line) => log(printable(line)));
      input?.on('data', (text: string) => (printed += text.length) > MOST_OUTPUT && end());
    }
    try {
      return (await running).stdout;
    } catch (cause) {
      if (signal?.aborted) throw new SandpiperError('cancelled', 'The boot was cancelled.');
      const { killed, stderr } = cause as { killed?: boolean; stderr?: string };
      const words =
        printed > MOST_OUTPUT
          ? 'it printed more than 64 MB'
          : killed
            ? `no answer within ${ANSWER_MS / 1000} s`
            : errorSummary(stderr || messageOf(cause));
      throw new SandpiperError('unavailable', `${this.label} could not ${purpose} (${words}).`, { cause });
    } finally {
      signal?.removeEventListener('abort', end);
    }
  }

  /**
   * As `run`, on a terminal, since only there does it print sizes. Each redrawn line is heard again. It has no input,
   * which keeps it from asking anything.
   */
  async runOnTerminal(
    purpose: string,
    args: readonly string[],
    { signal, log }: Required<Pick<RunOptions, 'signal' | 'log'>>,
  ): Promise<void> {
    if (process.platform === 'win32') return void (await this.run(purpose, args, { signal, log }));
    const { cwd, env } = asUser(this.context);
    const child = await new ProcessHost().start({
      argv: ['/bin/sh', '-c', 'exec "$@" < /dev/null', 'sh', this.program(), ...args],
      cwd,
      env: { ...env, TERM: 'xterm', DOCKER_CLI_HINTS: 'false' },
      terminal: { columns: 200, rows: 200 },
    });
    let last = '';
    const lines = createInterface({ input: child.stdout }).on('line', (drawn) => {
      const line = printable(stripVTControlCharacters(drawn).trim());
      if (line) log((last = line));
    });
    try {
      const [end] = await untilCancelled(Promise.all([child.ended, once(lines, 'close')]), signal);
      if (end.kind !== 'exit' || end.code !== 0)
        throw new SandpiperError(
          'unavailable',
          `${this.label} could not ${purpose} (${errorSummary(last)}).`,
        );
    } finally {
      await child.signal('SIGTERM');
      child.dispose();
    }
  }

  /** Runs a script in a container, for as long as it needs. Unlike the engine's own `cp`, it can touch nothing outside. */
  async runAsRoot(
    purpose: string,
    id: string,
    script: string,
    { input, output, signal }: { input: Readable; output?: Writable; signal: AbortSignal },
  ): Promise<void> {
    const flags = [...this.execFlags, '--user=0'];
    const child = spawn(this.program(), ['exec', ...flags, id, '/bin/sh', '-c', script], {
      ...asUser(this.context),
      signal,
      windowsHide: true,
    });
    let complaint = '';
    child.stderr
      .setEncoding('utf8')
      .on('data', (text: string) => (complaint = (complaint + text).slice(-4000)));
    // A script that has read all it needs is judged by its exit code.
    child.stdin.on('error', () => undefined);
    try {
      const unreadable = new Promise<never>((_, reject) => input.on('error', reject).pipe(child.stdin));
      const writing = output ? pipeline(child.stdout, output) : child.stdout.resume();
      await Promise.race([unreadable, Promise.all([once(child, 'close'), writing])]);
    } catch (cause) {
      child.kill();
      if (signal.aborted) throw cancellationOf(signal);
      throw new SandpiperError('failed', `${this.label} could not ${purpose} (${messageOf(cause)}).`, {
        cause,
      });
    } finally {
      input.destroy();
    }
    if (child.exitCode !== 0)
      throw new SandpiperError('failed', `${this.label} could not ${purpose} (${errorSummary(complaint)}).`);
  }

  private get execFlags(): string[] {
    return ['--interactive', `--detach-keys=${DIALECTS[this.name].detachKeys}`, '--workdir=/'];
  }

  /** Docker gives a PTY only to a client that has one itself. */
  gateway(host: ProcessHost, id: string): Gateway {
    const flags = this.execFlags;
    return {
      passesResizes: true,
      start: async (script, terminal) => {
        const { cwd, env } = asUser(this.context);
        const argv = [this.program(), 'exec', ...flags, ...(terminal ? ['--tty'] : []), id];
        // Docker would print advertisements when a terminal ends.
        const quiet = { ...env, DOCKER_CLI_HINTS: 'false' };
        return host.start({ argv: [...argv, '/bin/sh', '-c', script], cwd, env: quiet, terminal });
      },
    };
  }

  get isInstalled(): boolean {
    return this.find() !== undefined;
  }

  private find(): string | undefined {
    return findProgram(this.name, searchPathOf(asUser(this.context)));
  }

  private program(): string {
    const program = this.find();
    if (program) return program;
    throw new SandpiperError('unavailable', `The command "${this.name}" is not on your PATH.`);
  }
}
