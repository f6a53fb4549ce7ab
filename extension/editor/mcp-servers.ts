import * as vscode from 'vscode';
import type { Settings } from './settings';
import { localFolders } from './workspace';

/** Offers `sandpiper mcp` to VS Code's agents, once for each folder. VS Code starts it when it is needed. */
export function registerMcpServers(cli: string, version: string, settings: Settings): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const provideMcpServerDefinitions = () =>
    settings.isDisabled(settings.defaultProvider)
      ? []
      : localFolders().map(({ name, uri }, _index, all) => {
          const label = all.length > 1 ? `Sandpiper (${name})` : 'Sandpiper';
          const never = settings.disabledProviders.flatMap((id) => ['--never', id]);
          const args = [cli, 'mcp', '--provider', settings.defaultProvider, ...never];
          const env = { ELECTRON_RUN_AS_NODE: '1', SANDPIPER_HOME: process.env.SANDPIPER_HOME ?? null };
          return Object.assign(
            new vscode.McpStdioServerDefinition(label, process.execPath, args, env, version),
            { cwd: uri },
          );
        });
  return vscode.Disposable.from(
    changed,
    vscode.workspace.onDidChangeWorkspaceFolders(() => changed.fire()),
    vscode.workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration('sandpiper') && changed.fire(),
    ),
    vscode.lm.registerMcpServerDefinitionProvider('sandpiper', {
      onDidChangeMcpServerDefinitions: changed.event,
      provideMcpServerDefinitions,
    }),
  );
}
