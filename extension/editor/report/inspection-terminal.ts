import type * as vscode from 'vscode';
import { shellCommand } from '../../client/shell-command';
import { hasCode, messageOf } from '../../sandbox/errors';
import type { Report } from '../../sandbox/report';
import type { ServiceConnection } from '../service-connection';
import { CommandTerminal } from '../terminal/command-terminal';

interface Inspection {
  line: string;
  /** Returns the new sandbox's name. */
  boot: (notice: (text: string) => void) => Promise<string>;
  show: (report: Report) => void;
}

/** One inspection. Its report is shown and its sandbox destroyed however the command ends, and its output stays. */
export class InspectionTerminal extends CommandTerminal {
  constructor(
    connection: ServiceConnection,
    private readonly inspection: Inspection,
  ) {
    super(connection);
  }

  override open(size: vscode.TerminalDimensions | undefined): void {
    super.open(size);
    void this.run().catch((error: unknown) => this.screen.notice(messageOf(error)));
  }

  private async run(): Promise<void> {
    const { connection, screen, inspection } = this;
    const name = await inspection.boot((text) => void screen.notice(text));
    const identity = connection.sandbox(name)?.identity;
    try {
      await screen.notice(`Inspecting: ${inspection.line}`);
      await this.execute({ name, argv: shellCommand(inspection.line), temporary: true }, (data) =>
        screen.write(data),
      ).catch((error: unknown) =>
        hasCode(error, 'cancelled') ? undefined : screen.notice(messageOf(error)),
      );
      inspection.show(
        await connection.run(`Looking at what ${name} did`, (service, task) =>
          service.report(name, { identity }, task),
        ),
      );
    } finally {
      await (await connection.client()).call.destroy(name, { identity, force: true });
    }
    await screen.leaveModes();
    await screen.notice(`${name} is destroyed, with the changes that it held.`);
  }
}
