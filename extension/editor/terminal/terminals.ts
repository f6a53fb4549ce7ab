import * as vscode from 'vscode';
import type { TerminalInfo } from '../../client/api';
import { hasCode } from '../../sandbox/errors';
import type { Booter } from '../booter';
import { inBackground, reportError } from '../messages';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';
import { currentFolder, localFolders, windowKey } from '../workspace';
import { allowTerminals, wouldAskForTrust } from './restricted-mode';
import { ShellTerminal, terminalTitle, type TerminalSource } from './shell-terminal';

export function shellOf(terminal: vscode.Terminal | undefined): ShellTerminal | undefined {
  const options = terminal?.creationOptions;
  return options && 'pty' in options && options.pty instanceof ShellTerminal ? options.pty : undefined;
}

/** This window's sandbox terminals: the profile, opening and closing, and coming back after a reload. */
export class Terminals extends Owner {
  private readonly fromProfile = new WeakSet<vscode.Pseudoterminal>();

  constructor(
    private readonly connection: ServiceConnection,
    private readonly booter: Booter,
  ) {
    super();
    const { window } = vscode;
    const provideTerminalProfile = () => this.profile();
    this.own(window.registerTerminalProfileProvider('sandpiper.terminal', { provideTerminalProfile }));
    this.own(window.onDidOpenTerminal((terminal) => this.opened(terminal)));
    this.own(window.onDidCloseTerminal((terminal) => inBackground(() => this.closed(terminal))));
    const firstConnect = this.own(
      connection.onDidConnect(() => {
        firstConnect.dispose();
        this.reattach();
      }),
    );
  }

  /** With `program`, the terminal runs that instead of a shell. */
  async open(sandbox: string, program?: string[]): Promise<vscode.Terminal | undefined> {
    if (!(await allowTerminals())) return undefined;
    const terminal = vscode.window.createTerminal(
      this.options(sandbox, { findSandbox: async () => sandbox, program }),
    );
    terminal.show();
    return terminal;
  }

  /** Reveals one of the service's terminals, whichever window or command line opened it. */
  async show(sandbox: string, info: TerminalInfo): Promise<void> {
    if (!(await allowTerminals())) return;
    this.viewOf(sandbox, info).show();
  }

  private viewOf(sandbox: string, info: TerminalInfo): vscode.Terminal {
    const source = { findSandbox: async () => sandbox, existing: info };
    return (
      vscode.window.terminals.find((other) => shellOf(other)?.info?.id === info.id) ??
      vscode.window.createTerminal(this.options(terminalTitle(sandbox, info.number), source))
    );
  }

  async end(id: string): Promise<void> {
    try {
      await (await this.connection.client()).call.closeTerminal(id);
    } catch (error) {
      if (!hasCode(error, 'not-found')) reportError(error, { 'Try Again': () => this.end(id) });
    }
  }

  private profile(): vscode.TerminalProfile {
    const folder = currentFolder();
    const options = this.options('Sandpiper', {
      findSandbox: (notice) => this.booter.sandboxFor(folder, 'person', notice),
    });
    this.fromProfile.add(options.pty);
    return new vscode.TerminalProfile(options);
  }

  private options(name: string, source: TerminalSource): vscode.ExtensionTerminalOptions {
    const pty = new ShellTerminal(this.connection, source);
    return { name, pty, iconPath: new vscode.ThemeIcon('package'), isTransient: true };
  }

  private opened(terminal: vscode.Terminal): void {
    const shell = shellOf(terminal);
    if (!shell) return;
    // VS Code does not open a closed panel for a profile's terminal.
    if (this.fromProfile.has(shell)) terminal.show();
    // It also puts the first name back when it sees the terminal start, which undoes a quick rename.
    void terminal.processId.then(() => shell.showTitle());
  }

  /** A reload closes every terminal too, and must end no shell. */
  private async closed(terminal: vscode.Terminal): Promise<void> {
    const reason = terminal.exitStatus?.reason;
    if (reason !== vscode.TerminalExitReason.User && reason !== vscode.TerminalExitReason.Extension) return;
    const id = await shellOf(terminal)?.finalId();
    if (id !== undefined && this.connection.connected) await this.end(id);
  }

  private reattach(): void {
    if (wouldAskForTrust()) return;
    // A folder is open in one window only, whose earlier self may linger. Empty windows all share one key.
    const isOurs = ({ owner, viewers }: TerminalInfo) =>
      owner === windowKey() && (viewers === 0 || localFolders().length > 0);
    const isEditing = vscode.window.activeTextEditor !== undefined;
    for (const { name, terminals } of this.connection.sandboxes) {
      for (const info of terminals.filter(isOurs)) this.viewOf(name, info).show(isEditing);
    }
  }
}
