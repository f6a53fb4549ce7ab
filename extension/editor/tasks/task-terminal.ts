import * as vscode from 'vscode';
import type { ExecRequest } from '../../client/api';
import { hasCode, messageOf } from '../../sandbox/errors';
import type { ServiceConnection } from '../service-connection';
import { CommandTerminal } from '../terminal/command-terminal';
import { localUri } from '../workspace';
import { LocalPaths } from './local-paths';

/** Decides what runs where, and may take as long as a boot. */
type Prepare = (notice: (text: string) => void) => Promise<ExecRequest>;

/** One run of a task, which ends with the command's code. */
export class TaskTerminal extends CommandTerminal {
  private readonly closed = this.own(new vscode.EventEmitter<number>());
  readonly onDidClose = this.closed.event;

  constructor(
    connection: ServiceConnection,
    private readonly prepare: Prepare,
  ) {
    super(connection);
  }

  override open(size: vscode.TerminalDimensions | undefined): void {
    super.open(size);
    void this.run()
      .catch(async (error: unknown) => {
        await this.screen.notice(messageOf(error));
        return hasCode(error, 'cancelled') ? 130 : 1;
      })
      .then((code) => this.closed.fire(code));
  }

  private async run(): Promise<number> {
    const request = await this.prepare((text) => void this.screen.notice(text));
    let output: LocalPaths | undefined;
    // Not before the first output, because a sandbox that was asleep has only now told its root.
    const result = await this.execute(request, (data) =>
      this.screen.write((output ??= this.pathsOf(request.name)).rewrite(data)),
    );
    if (output) await this.screen.write(output.flush());
    await this.showWarnings(result);
    return result.code;
  }

  private pathsOf(name: string): LocalPaths {
    const { root = '', sync } = this.connection.sandbox(name) ?? {};
    return new LocalPaths(root, sync && root ? localUri(sync.folder).fsPath : root);
  }
}
