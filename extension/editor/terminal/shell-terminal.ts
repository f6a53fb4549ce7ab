import * as vscode from 'vscode';
import type { TerminalEvent, TerminalInfo } from '../../client/api';
import type { ServiceClient, TerminalLink } from '../../client/service-client';
import { messageOf } from '../../sandbox/errors';
import type { TerminalSize } from '../../sandbox/process';
import { atMost } from '../../sandbox/waiting';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';
import { tickStep } from '../walkthrough';
import { windowKey } from '../workspace';
import { Screen } from './screen';

/** How long a shell waits to learn its size from a terminal that is not laid out yet. */
const SIZE_WAIT_MS = 1000;
const ERASE_BELOW = '\x1b[J';

export interface TerminalSource {
  /** Gives the sandbox's name, and may take as long as a boot. */
  findSandbox: (notice: (text: string) => void) => Promise<string>;
  /** Shows this terminal of the service's instead of a new one. */
  existing?: TerminalInfo;
  /** Runs instead of a shell. */
  program?: string[];
}

/** A view of one of the service's terminals. Closing it only detaches: `Terminals` decides whether the shell ends. */
export class ShellTerminal extends Owner implements vscode.Pseudoterminal {
  sandbox: string | undefined;
  info: TerminalInfo | undefined;

  private readonly screen = this.own(new Screen());
  private readonly closed = this.own(new vscode.EventEmitter<number | void>());
  private readonly renamed = this.own(new vscode.EventEmitter<string>());
  readonly onDidWrite = this.screen.onDidWrite;
  readonly onDidClose = this.closed.event;
  readonly onDidChangeName = this.renamed.event;

  private size: TerminalSize | undefined;
  private onSize: (() => void) | undefined;
  private client: ServiceClient | undefined;
  private shell: TerminalLink | undefined;
  private typedAhead: Uint8Array[] = [];
  /** Set while the terminal offers to start again. */
  private onEnter: (() => void) | undefined;
  private creating: Promise<unknown> | undefined;
  private isClosed = false;

  constructor(
    private readonly connection: ServiceConnection,
    private readonly source: TerminalSource,
  ) {
    super();
    this.info = source.existing;
  }

  open(size: vscode.TerminalDimensions | undefined): void {
    if (size) this.setDimensions(size);
    void this.run();
  }

  setDimensions({ columns, rows }: vscode.TerminalDimensions): void {
    if (columns < 1 || rows < 1) return;
    this.size = { columns, rows };
    this.onSize?.();
    void this.shell?.resize(this.size);
  }

  handleInput(input: string): void {
    if (this.shell && input.includes('\r')) tickStep('hasRunCommand');
    if (this.onEnter && input === '\r') return this.onEnter();
    this.screen.handleInput(input, (data) => this.shell?.write(data) ?? void this.typedAhead.push(data));
  }

  close(): void {
    this.isClosed = true;
    this.shell?.detach();
    this.onEnter?.();
    this.dispose();
  }

  /** Names the tab after its shell, if it has one yet. */
  showTitle(): void {
    if (this.sandbox && this.info) this.renamed.fire(terminalTitle(this.sandbox, this.info.number));
  }

  /** The id of the shell behind a closed view, once it is certain whether there is one. */
  async finalId(): Promise<string | undefined> {
    await Promise.allSettled([this.creating]);
    return this.info?.id;
  }

  private async run(): Promise<void> {
    while (!this.isClosed) {
      try {
        return await this.show();
      } catch (error) {
        this.shell = undefined;
        await this.screen.leaveModes();
        await this.screen.notice(`${messageOf(error)}\nPress Enter to try again.`);
        if (!this.isClosed) await this.enterOrComeback();
      }
    }
  }

  private async show(): Promise<void> {
    const sandbox = this.sandbox ?? (await this.source.findSandbox((text) => void this.screen.notice(text)));
    if (!this.size) {
      await atMost(SIZE_WAIT_MS, new Promise<void>((resolve) => (this.onSize = resolve)));
    }
    const client = await this.connection.client();
    if (this.isClosed) return;

    this.sandbox = sandbox;
    this.client = client;
    const survived = this.inService();
    // It was meant for a program that is gone, and a new shell would run it as commands.
    if (this.info && !survived) this.typedAhead = [];
    const { program: argv } = this.source;
    const create = () =>
      argv
        ? client.call.createProgramTerminal(sandbox, { argv, owner: windowKey() })
        : client.call.createTerminal(sandbox, windowKey());
    const creating = (async () => (this.info = survived ?? (await create())))();
    this.creating = creating;
    const { id } = await creating;
    if (this.isClosed) return;
    this.showTitle();

    const size = this.size;
    const shell = await client.attachTerminal(id, size);
    if (this.isClosed) return shell.detach();
    this.shell = shell;
    if (this.size && this.size !== size) void shell.resize(this.size);
    for (const data of this.typedAhead.splice(0)) void shell.write(data);

    for await (const event of shell.events) await this.handle(event, shell);
  }

  private async handle(event: TerminalEvent, shell: TerminalLink): Promise<void> {
    switch (event.kind) {
      case 'replay':
        // It is the whole screen. A service that crashed has none, and then what is on show is worth keeping.
        if (event.data.length > 0) await this.screen.clear();
        return this.screen.write(event.data);
      case 'output':
        this.onEnter = undefined;
        return this.screen.write(event.data);
      case 'notice':
        return this.screen.notice(event.text);
      case 'interrupted':
        this.onEnter = () => {
          this.onEnter = undefined;
          void shell.restart();
        };
        return this.screen.notice(`${event.reason}\nPress Enter to start it again.`);
      case 'exit': {
        const ranProgram = this.info?.runsProgram;
        this.info = undefined;
        if (ranProgram) return this.keepOnShow(event.code);
        // VS Code reports a code as a failure, which the end of a whole sandbox is not.
        const isRunning = this.connection.sandbox(this.sandbox ?? '')?.state === 'running';
        return this.closed.fire(isRunning ? event.code : undefined);
      }
    }
  }

  /** A program's last words, such as why it could not start, stay until they are dismissed or the sandbox is gone. */
  private async keepOnShow(code: number): Promise<void> {
    this.onEnter = () => this.closed.fire();
    const closeIfGone = () => this.connection.isGone(this.sandbox ?? '') && this.closed.fire();
    this.own(this.connection.onDidChangeState(closeIfGone));
    await this.screen.leaveModes();
    // One that was cut off may have drawn below its cursor.
    await this.screen.write(Buffer.from(ERASE_BELOW));
    await this.screen.notice(
      `The program has ended${code ? ` with exit code ${code}` : ''}. Press Enter to close this terminal.`,
    );
    closeIfGone();
  }

  /** Waits for the user's word, unless a new service turns out to have this terminal still. */
  private async enterOrComeback(): Promise<void> {
    const isBack = () => this.connection.connected !== this.client && this.inService();
    if (isBack()) return;
    let comeback: vscode.Disposable | undefined;
    await new Promise<void>((resolve) => {
      this.onEnter = resolve;
      comeback = this.connection.onDidConnect(() => isBack() && resolve());
    });
    this.onEnter = undefined;
    comeback?.dispose();
  }

  private inService(): TerminalInfo | undefined {
    return this.connection.sandbox(this.sandbox ?? '')?.terminals.find(({ id }) => id === this.info?.id);
  }
}

export function terminalTitle(sandbox: string, number: number): string {
  return number === 1 ? sandbox : `${sandbox} #${number}`;
}
