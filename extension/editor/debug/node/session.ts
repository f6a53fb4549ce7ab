import { once } from 'node:events';
import path from 'node:path';
import * as vscode from 'vscode';
import type { WebSocket } from 'ws';
import { ZodError } from 'zod';
import { messageOf, SandpiperError } from '../../../sandbox/errors';
import { reportError } from '../../messages';
import { VariablesSchema, type Launch } from '../launch';
import { Session, type Answer, type Request } from '../session';
import type { Target } from '../target';
import { forwardInspector } from './forwarder';
import { InspectorGuard, sessionName } from './guard';
import { Relay } from './relay';
import { RELAY } from './relay-script';

const JS_DEBUG = ['ms-vscode.js-debug', 'ms-vscode.js-debug-nightly'];
/** Further ones run without the debugger. */
const MOST_PROCESSES = 32;

/** Runs the program, and gives each of its Node processes a child session of VS Code's own debugger. */
export class NodeSession extends Session {
  private debugged = 0;
  private hasAttached = false;

  constructor(
    target: Target,
    launch: Launch,
    private readonly session: vscode.DebugSession,
    onDidEnd: () => void,
  ) {
    super(target, launch, onDidEnd);
  }

  protected async answer({ command }: Request): Promise<Answer> {
    if (command === 'launch') await this.start();
    else if (command !== 'initialize' && command !== 'threads')
      throw new SandpiperError('usage', 'Choose a Node process in the Call Stack first.');
    return { success: true, body: command === 'threads' ? { threads: [] } : {} };
  }

  /** The child sessions end as their processes do. */
  protected async disconnect(): Promise<void> {}

  private async start(): Promise<void> {
    const { runtimeExecutable = 'node', runtimeArgs = [], program, args = [], cwd, noDebug } = this.launch;
    const env = VariablesSchema.parse(this.launch.env);
    // --inspect-brk would wait before the preload has run.
    const options = runtimeArgs.filter((option) => !/^--inspect(-brk|-wait)?(=|$)/.test(option));
    const argv = [runtimeExecutable, ...options, ...(program ? [program] : []), ...args];
    if (!noDebug) Object.assign(env, await this.startRelay(env.NODE_OPTIONS));
    this.runProgram({ argv, cwd, env }).then(
      ({ code }) => {
        this.emit('exited', { exitCode: code });
        this.finish();
      },
      (error: unknown) => {
        if (!this.stopping.aborted) reportError(error);
        this.finish();
      },
    );
  }

  /** Returns the variables that make a Node process wait for the debugger. */
  private async startRelay(ownOptions: string | undefined): Promise<Record<string, string>> {
    if (!JS_DEBUG.some((id) => vscode.extensions.getExtension(id))) {
      const message = 'Debugging Node needs the built-in extension "JavaScript Debugger". Enable it.';
      throw new SandpiperError('unsupported', message);
    }
    const { paths, name } = this.target;
    if (paths.root.includes('${'))
      throw new SandpiperError(
        'refused',
        `The path of ${name}'s workspace holds "\${", which VS Code would expand.`,
      );

    const { runtimeExecutable = '', program, cwd = '', stopOnEntry, autoAttachChildProcesses } = this.launch;
    const node = /[\\/]node(\.exe)?$/.test(runtimeExecutable)
      ? paths.resolve(cwd, runtimeExecutable)
      : 'node';
    const relay: Relay = new Relay(
      (receive) => this.startPeer({ title: 'The Node debugger', argv: [node, '-e', RELAY] }, receive),
      (inspector, title) => {
        const name = sessionName(title);
        this.attach(relay, inspector, name).catch((error: unknown) => {
          inspector.terminate();
          const output = `The debugger could not attach to ${name}: ${messageOf(error)}\n`;
          this.emit('output', { category: 'console', output });
        });
      },
    );
    void relay.ended.then((failure) => this.finish(failure));
    const ready = await relay.ready;
    const options = ownOptions ?? ready.options;
    return {
      // Over HTTP, the inspector would tell its secret address to whoever shares the sandbox's loopback.
      NODE_OPTIONS: `--require ${JSON.stringify(ready.preload)} --inspect-publish-uid=stderr ${options}`,
      ...(autoAttachChildProcesses === false && { SANDPIPER_CHILD_OPTIONS: options }),
      ...(stopOnEntry && program && { SANDPIPER_STOP_ON_ENTRY: paths.resolve(cwd, program) }),
    };
  }

  private async attach(relay: Relay, inspector: WebSocket, name: string): Promise<void> {
    await once(inspector, 'open');
    const isUnwanted = this.hasAttached && this.launch.autoAttachChildProcesses === false;
    if (isUnwanted || this.debugged >= MOST_PROCESSES || this.stopping.aborted) return release(inspector);
    this.hasAttached = true;
    this.debugged++;
    inspector.once('close', () => this.debugged--);

    const read = this.launch.sourceMaps === false ? undefined : relay.read.bind(relay);
    const address = await forwardInspector(
      inspector,
      new InspectorGuard(this.target.paths, read),
      (error) => {
        const reason = error instanceof ZodError ? 'It does not speak as Node does.' : messageOf(error);
        this.finish(new SandpiperError('failed', `Debugging of ${name} was stopped. ${reason}`));
      },
    );
    const isStarted = await vscode.debug.startDebugging(
      this.session.workspaceFolder,
      this.attachment(name, address),
      {
        parentSession: this.session,
        lifecycleManagedByParent: true,
        consoleMode: vscode.DebugConsoleMode.MergeWithParent,
        compact: true,
        suppressSaveBeforeStart: true,
      },
    );
    if (!isStarted) release(inspector);
  }

  private attachment(name: string, websocketAddress: string): vscode.DebugConfiguration {
    const { folder, root } = this.target.paths;
    // Patterns are matched here, so they are taken as the user wrote them.
    const { skipFiles = ['<node_internals>/**'] } = this.session.configuration as Partial<Launch>;
    return {
      type: 'pwa-node',
      request: 'attach',
      name,
      websocketAddress,
      localRoot: folder,
      remoteRoot: root,
      skipFiles: [...skipFiles, '**/sandpiper-preload.cjs'],
      internalConsoleOptions: 'neverOpen',
      timeout: 0,
      pauseForSourceMap: true,
      resolveSourceMapLocations: null,
      // Each of these keeps the debugger from this computer's processes, or from files that the guard has not seen.
      attachExistingChildren: false,
      autoAttachChildProcesses: false,
      nodeVersionHint: 18,
      cwd: path.dirname(__filename),
      outFiles: [],
      sourceMapPathOverrides: {},
      enableDWARF: false,
    };
  }
}

/** Lets a process run without the debugger. */
function release(inspector: WebSocket): void {
  inspector.once('message', () => inspector.terminate());
  inspector.send(JSON.stringify({ id: 1, method: 'Runtime.runIfWaitingForDebugger' }));
}
