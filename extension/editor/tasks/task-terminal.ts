import * as vscode from 'vscode';
import type { ExecRequest } from '../../client/api';
import type { RemoteCommand } from '../../client/service-client';
import { hasCode, messageOf } from '../../sandbox/errors';
import type { TerminalSize } from '../../sandbox/process';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';
import { Screen } from '../terminal/screen';
import { localUri } from '../workspace';
import { LocalPaths } from './local-paths';

/** Decides what runs where, and may take as long as a boot. */
type Prepare = (notice: (text: string) => void) => Promise<ExecRequest>;

/** One run of a task: it syncs, runs the command on a PTY, syncs back, and ends with the command's code. */
export class TaskTerminal extends Owner implements vscode.Pseudoterminal {
  private readonly screen = this.own(new Screen());
  private readonly closed = this.own(new vscode.EventEmitter<number>());
  readonly onDidWrite = this.screen.onDidWrite;
  readonly onDidClose = this.closed.event;

  private readonly cancel = new AbortController();
  private size: TerminalSize = { columns: 80, rows: 24 };
  private command: RemoteCommand | undefined;
  private readonly typedAhead: Uint8Array[] = [];

  constructor(
    private readonly connection: ServiceConnection,
    private readonly prepare: Prepare,
  ) {
    super();
  }

  open(size: vscode.TerminalDimensions | undefined): void {
    if (size) this.setDimensions(size);
    void this.run()
      .catch(async (error: unknown) => {
        await this.screen.notice(messageOf(error));
        return hasCode(error, 'cancelled') ? 130 : 1;
      })
      .then((code) => this.closed.fire(code));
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
    this.cancel.abort();
    this.dispose();
  }

  private async run(): Promise<number> {
    const request = await this.prepare((text) => void this.screen.notice(text));
    const client = await this.connection.client();
    if (this.cancel.signal.aborted) return 130;

    let output: LocalPaths | undefined;
    this.command = client.exec(
      { ...request, terminal: this.size, sync: true },
      {
        signal: this.cancel.signal,
        // Not before the first output, because a sandbox that was asleep has only now told its root.
        onOutput: (data) => this.screen.write((output ??= this.pathsOf(request.name)).rewrite(data)),
      },
    );
    for (const data of this.typedAhead.splice(0)) void this.command.write(data);

    const { code, warnings, needsDecision } = await this.command.result;
    if (output) await this.screen.write(output.flush());
    for (const warning of warnings) await this.screen.notice(warning);
    if (needsDecision)
      await this.screen.notice('Some changes wait for you: see Sandbox Changes in Source Control.');
    return code;
  }

  private pathsOf(name: string): LocalPaths {
    const { root = '', sync } = this.connection.sandbox(name) ?? {};
    return new LocalPaths(root, sync && root ? localUri(sync.folder).fsPath : root);
  }
}
