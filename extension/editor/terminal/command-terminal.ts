import type * as vscode from 'vscode';
import type { ExecRequest, ExecResult } from '../../client/api';
import type { RemoteCommand } from '../../client/service-client';
import { cancelled } from '../../sandbox/errors';
import type { TerminalSize } from '../../sandbox/process';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';
import { Screen } from './screen';

export function commandTerminalOf({ creationOptions }: vscode.Terminal): CommandTerminal | undefined {
  const pty = 'pty' in creationOptions ? creationOptions.pty : undefined;
  return pty instanceof CommandTerminal ? pty : undefined;
}

/** A terminal for one command at a time: it syncs, runs the command on a PTY, and syncs back. Closing it cancels. */
export abstract class CommandTerminal extends Owner implements vscode.Pseudoterminal {
  protected readonly screen = this.own(new Screen());
  readonly onDidWrite = this.screen.onDidWrite;
  /** Where its latest command ran. */
  sandbox: string | undefined;

  private readonly closing = new AbortController();
  private size: TerminalSize = { columns: 80, rows: 24 };
  private command: RemoteCommand | undefined;
  private readonly typedAhead: Uint8Array[] = [];

  constructor(protected readonly connection: ServiceConnection) {
    super();
  }

  open(size: vscode.TerminalDimensions | undefined): void {
    if (size) this.setDimensions(size);
  }

  setDimensions({ columns, rows }: vscode.TerminalDimensions): void {
    if (columns < 1 || rows < 1) return;
    this.size = { columns, rows };
    void this.command?.resize(this.size);
  }

  handleInput(input: string): void {
    this.screen.handleInput(input, (data) => this.command?.write(data) ?? void this.typedAhead.push(data));
  }

  close(): void {
    this.closing.abort();
    this.dispose();
  }

  protected async execute(
    request: ExecRequest,
    onOutput: (data: Uint8Array) => Promise<void>,
    ...cancellers: AbortSignal[]
  ): Promise<ExecResult> {
    const signal = AbortSignal.any([this.closing.signal, ...cancellers]);
    const client = await this.connection.client();
    if (signal.aborted) throw cancelled();

    this.sandbox = request.name;
    this.command = client.exec({ ...request, terminal: this.size, sync: true }, { signal, onOutput });
    for (const data of this.typedAhead.splice(0)) void this.command.write(data);
    return this.command.result;
  }

  protected async showWarnings({ warnings, needsDecision }: ExecResult): Promise<void> {
    for (const warning of warnings) await this.screen.notice(warning);
    if (needsDecision)
      await this.screen.notice('Some changes wait for you: see Sandbox Changes in Source Control.');
  }
}
