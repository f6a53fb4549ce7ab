import * as vscode from 'vscode';
import { reportError } from '../messages';

/** By their ids, less the prefix. Arguments come from menus, key bindings and other extensions. */
export type Commands = Record<string, (...args: unknown[]) => unknown>;

export function registerCommands(commands: Commands): vscode.Disposable {
  const registered = Object.entries(commands).map(([id, run]) =>
    vscode.commands.registerCommand(`sandpiper.${id}`, async (...args: unknown[]) => {
      try {
        return await run(...args);
      } catch (error) {
        return reportError(error, { 'Show Log': () => vscode.commands.executeCommand('sandpiper.showLog') });
      }
    }),
  );
  return vscode.Disposable.from(...registered);
}
