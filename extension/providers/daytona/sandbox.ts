import { setMaxListeners } from 'node:events';
import { hasCode, linkClosed, startCancelled } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import type { SandboxProcess, SpawnRequest } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { withTimer } from '../../sandbox/waiting';
import { Command } from './command';
import { SWEEP } from './command-scripts';
import { createDaytonaFiles } from './files';
import type { DaytonaSession } from './session';
import { Terminal } from './terminal';
import type { Workspace } from './workspace';

/** Well below the shortest auto-stop. */
const HEARTBEAT_MS = 20_000;
const CLOSE_MS = 5000;

export class DaytonaSandbox implements Sandbox {
  readonly root: string;
  readonly shell: readonly string[];
  readonly posix = true;
  readonly closed: AbortSignal;
  readonly files: Files;
  private readonly ending = new AbortController();
  private readonly starts = new Set<Promise<unknown>>();
  private readonly spent = new Set<string>();

  constructor(
    private readonly session: DaytonaSession,
    private readonly workspace: Workspace,
    keepAwake: () => Promise<void>,
  ) {
    this.root = workspace.root;
    this.shell = [workspace.shell];
    this.files = createDaytonaFiles(session, workspace.root);
    this.closed = this.ending.signal;
    setMaxListeners(0, this.closed);
    // Nothing else would tell an idle link that the sandbox was stopped from outside.
    const heartbeat = setInterval(() => {
      void keepAwake();
      session
        .callOrClose((signal) => session.processApi.listPtySessions({ signal }), { repeatable: true })
        .catch(() => undefined);
    }, HEARTBEAT_MS).unref();
    session.closed.addEventListener('abort', () => {
      clearInterval(heartbeat);
      this.ending.abort(session.closed.reason);
    });
  }

  async spawn(request: SpawnRequest): Promise<SandboxProcess> {
    const start = this.start(request);
    this.starts.add(start);
    return start.finally(() => this.starts.delete(start));
  }

  async attach(id: string): Promise<SandboxProcess> {
    this.closed.throwIfAborted();
    const terminal = new Terminal(this.session, this.closed);
    await terminal.attach(id).catch((error: unknown) => {
      terminal.dispose();
      throw error;
    });
    return terminal;
  }

  async close(): Promise<void> {
    const { session } = this;
    const reason = linkClosed();
    this.ending.abort(reason);
    // What is left then, the next link ends.
    const swept = Promise.allSettled(this.starts).then(() => session.run(SWEEP, { args: [session.scratch] }));
    await withTimer(CLOSE_MS, () => session.close(reason), swept).catch(() => undefined);
    session.close(reason);
  }

  private async start(request: SpawnRequest): Promise<SandboxProcess> {
    const { session, closed, workspace } = this;
    this.throwIfCancelled(request);
    const process = request.terminal
      ? new Terminal(session, closed)
      : new Command(session, closed, this.spent);
    try {
      // Its requests are not cancelled, since the program might then start after the clean-up.
      await process.start(request, workspace).finally(() => this.throwIfCancelled(request));
      return process;
    } catch (error) {
      await process.signal('SIGKILL').catch(() => undefined);
      process.dispose();
      // Daytona drops the last words of a terminal that fails to start. A command tells of a bad folder for certain.
      if (request.terminal && request.cwd && hasCode(error, 'failed'))
        (await this.start({ argv: ['true'], cwd: request.cwd })).dispose();
      throw error;
    }
  }

  private throwIfCancelled({ signal }: SpawnRequest): void {
    this.closed.throwIfAborted();
    if (signal?.aborted) throw startCancelled();
  }
}
