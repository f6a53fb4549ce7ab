import * as vscode from 'vscode';
import type { ExecRequest, ExecResult } from '../../client/api';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { CommandTerminal, commandTerminalOf } from '../terminal/command-terminal';

/** Runs a debugged program in an idle terminal of this title, or else in a new one. The terminal stays afterwards. */
export function runInDebugTerminal(
  connection: ServiceConnection,
  title: string,
  request: ExecRequest,
  signal: AbortSignal,
): Promise<ExecResult> {
  const name = plain(`${title} (${request.name})`);
  for (const terminal of vscode.window.terminals) {
    const pty = commandTerminalOf(terminal);
    if (!(pty instanceof DebugTerminal && pty.isIdle && terminal.creationOptions.name === name)) continue;
    terminal.show(true);
    return pty.run(request, signal);
  }
  const pty = new DebugTerminal(connection);
  const iconPath = new vscode.ThemeIcon('debug');
  vscode.window.createTerminal({ name, pty, iconPath, isTransient: true }).show(true);
  return pty.run(request, signal);
}

class DebugTerminal extends CommandTerminal {
  isIdle = true;
  private settle?: () => void;
  /** VS Code drops what is written before it opens a terminal, and may close one that it never opened. */
  private readonly opened = new Promise<void>((resolve) => (this.settle = resolve));

  override open(size: vscode.TerminalDimensions | undefined): void {
    super.open(size);
    this.settle?.();
  }

  override close(): void {
    super.close();
    this.settle?.();
  }

  async run(request: ExecRequest, signal: AbortSignal): Promise<ExecResult> {
    this.isIdle = false;
    try {
      await this.opened;
      const result = await this.execute(request, (data) => this.screen.write(data), signal);
      await this.showWarnings(result);
      await this.screen.notice(result.stopped ? 'Stopped.' : `Exited with code ${result.code}.`);
      await this.screen.leaveModes();
      return result;
    } finally {
      this.isIdle = true;
    }
  }
}
