import * as vscode from 'vscode';
import { Owner } from './owner';
import type { ServiceConnection } from './service-connection';

/** Output channels: one for each sandbox whose log was asked for, the service's, and the diagnostics. */
export class Logs extends Owner {
  private readonly channels = new Map<string, vscode.OutputChannel>();

  constructor(
    private readonly connection: ServiceConnection,
    private readonly version: string,
  ) {
    super();
    this.own(connection.onDidLog(({ name, line }) => this.channels.get(titleOf(name))?.appendLine(line)));
  }

  async showLog(name?: string): Promise<void> {
    this.show(titleOf(name), await (await this.connection.client()).call.log(name));
  }

  async showDiagnostics(): Promise<void> {
    const place = vscode.env.remoteName ? ', remote' : '';
    const trust = vscode.workspace.isTrusted ? 'trusted workspace' : 'Restricted Mode';
    const editor = `Extension ${this.version} in ${vscode.env.appName} ${vscode.version} (${trust}${place})`;
    this.show(
      'Sandpiper Diagnostics',
      `${editor}\n${await (await this.connection.client()).call.diagnostics()}`,
    );
  }

  private show(title: string, text: string): void {
    const channel = this.channels.get(title) ?? this.own(vscode.window.createOutputChannel(title));
    this.channels.set(title, channel);
    channel.replace(text && `${text.trimEnd()}\n`);
    channel.show();
  }
}

function titleOf(name: string | undefined): string {
  return name === undefined ? 'Sandpiper Service' : `Sandpiper: ${name}`;
}
