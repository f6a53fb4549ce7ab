import { PassThrough, type Duplex } from 'node:stream';
import { linkClosed, SandpiperError, startCancelled } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import { planLaunch } from '../../sandbox/launch';
import { LaunchOutput } from '../../sandbox/launch-output';
import type { SandboxProcess, SpawnRequest } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { untilAborted, within, withTimer } from '../../sandbox/waiting';
import { killTagged, listProcesses } from './control';
import { byPid, type EnvdClient, type ProcessStream } from './envd-client';
import { startExitMonitor } from './exit-monitor';
import { createE2bFiles } from './files';
import { E2bProcess } from './process';
import type { ReconnectState } from './reconnect-state';

const BASH = '/bin/bash';
const PROFILE_SECONDS = 60;
const CLOSE_MS = 5000;

export class E2bSandbox implements Sandbox {
  /** The launcher has read the login profile already. */
  readonly shell = [BASH];
  readonly posix = true;
  readonly closed: AbortSignal;
  readonly files: Files;
  private readonly processes = new Map<number, E2bProcess>();
  /** The tags of what must not outlive this link: commands, starts under way, and the exit monitor. */
  private readonly transient = new Set<string>();
  private readonly starts = new Set<Promise<unknown>>();
  private readonly ending = new AbortController();

  constructor(
    private readonly client: EnvdClient,
    readonly root: string,
    private readonly reconnectState: ReconnectState,
    readonly portUrl: Sandbox['portUrl'],
  ) {
    this.files = createE2bFiles(client, root);
    this.closed = AbortSignal.any([client.closed, this.ending.signal]);
    client.closed.addEventListener('abort', () =>
      this.transient.forEach((tag) => reconnectState.orphans.add(tag)),
    );
  }

  async open(): Promise<void> {
    await this.reconnectState.killOrphans(this.client);
    const tag = this.reconnectState.newTag('command');
    this.transient.add(tag);
    await startExitMonitor(this.client, tag, (pid, end) => this.processes.get(pid)?.onExit(end));
  }

  async spawn(request: SpawnRequest): Promise<SandboxProcess> {
    const start = this.start(request);
    this.starts.add(start);
    return start.finally(() => this.starts.delete(start));
  }

  async attach(tag: string): Promise<SandboxProcess> {
    const { client } = this;
    this.closed.throwIfAborted();
    const found = (await listProcesses(client)).find((process) => process.tag === tag);
    if (!found) {
      this.reconnectState.inputs.delete(tag);
      throw new SandpiperError('not-found', "The terminal's program has ended.");
    }
    const process = byPid(found.pid);
    const stream = await client.follow((call) => client.rpc.connect({ process }, call), { repeatable: true });
    const unsent = await this.reconnectState.inputs.get(tag)?.takeUnsent();
    const attached = this.track(tag, stream, { stdout: new PassThrough(), stderr: new PassThrough() }, true);
    if (unsent?.length) attached.stdin.write(unsent);
    return attached;
  }

  async close(): Promise<void> {
    const reason = linkClosed();
    // First, so that whoever hears of the closing and disposes of a terminal does not hang it up.
    for (const process of this.processes.values()) process.detach();
    this.ending.abort(reason);
    const killed = Promise.allSettled(this.starts).then(() => killTagged(this.client, this.transient));
    await withTimer(CLOSE_MS, () => this.client.close(reason), killed).catch(() => {});
    this.client.close(reason);
  }

  private async start(request: SpawnRequest): Promise<SandboxProcess> {
    const { client } = this;
    const { terminal, signal } = request;
    const throwIfCancelled = () => {
      this.closed.throwIfAborted();
      if (signal?.aborted) throw startCancelled();
    };
    throwIfCancelled();
    const launch = planLaunch(request, { root: this.root, loginShell: BASH });
    const [cmd, ...args] = launch.argv;
    const tag = this.reconnectState.newTag(terminal ? 'terminal' : 'command');
    const message = {
      process: { cmd, args, cwd: '/', envs: { LANG: 'C.UTF-8', ...launch.env } },
      pty: terminal && { size: { cols: terminal.columns, rows: terminal.rows } },
      stdin: !terminal,
      tag,
    };
    this.transient.add(tag);
    let process: E2bProcess | undefined;
    try {
      // Not cancelled halfway, since the process might then start after the clean-up had looked for it.
      const stream = await client.follow((call) => client.rpc.start(message, call));
      const output = new LaunchOutput(launch);
      process = this.track(tag, stream, output, terminal !== undefined);
      throwIfCancelled();
      await this.awaitStart(output, signal).finally(throwIfCancelled);
    } catch (error) {
      process?.detach();
      await killTagged(client, new Set([tag])).then(
        () => this.transient.delete(tag),
        () => {},
      );
      throw error;
    }
    if (terminal) this.transient.delete(tag);
    else void process.ended.then(({ kind }) => kind !== 'lost' && this.transient.delete(tag));
    return process;
  }

  private awaitStart(output: LaunchOutput, signal: AbortSignal | undefined): Promise<unknown> {
    const started = untilAborted(output.started(), this.closed);
    const late = `The sandbox's login profile did not finish in ${PROFILE_SECONDS} seconds. Check it.`;
    return within(PROFILE_SECONDS * 1000, signal ? untilAborted(started, signal) : started, late, 'failed');
  }

  private track(
    tag: string,
    stream: ProcessStream,
    output: Record<'stdout' | 'stderr', Duplex>,
    terminal: boolean,
  ) {
    const process = new E2bProcess(this.client, tag, stream, output, terminal);
    this.processes.set(process.pid, process);
    if (terminal) this.reconnectState.inputs.set(tag, process.stdin);
    void process.finished.then(() => {
      if (this.processes.get(process.pid) === process) this.processes.delete(process.pid);
      if (!this.closed.aborted) this.reconnectState.inputs.delete(tag);
    });
    return process;
  }
}
