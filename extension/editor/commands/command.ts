import * as vscode from 'vscode';
import { hasCode } from '../../sandbox/errors';
import { reportError } from '../messages';

/** By their ids, less the prefix. Arguments come from menus, key bindings and other extensions. */
export type Commands = Record<string, (...args: unknown[]) => unknown>;

export function registerCommands(commands: Commands): vscode.Disposable {
  const registered = Object.entries(commands).map(([id, run]) =>
    vscode.commands.registerCommand(`sandpiper.${id}`, async (...args: unknown[]) => {
      try {
        return await run(...args);
      } catch (error) {
        // The log has nothing to add when it is the request that was wrong.
        const isExplained = hasCode(error, 'usage', 'not-found', 'refused', 'unsupported');
        const showLog = () => vscode.commands.executeCommand('sandpiper.showLog');
        return reportError(error, isExplained ? {} : { 'Show Log': showLog });
      }
    }),
  );
  return vscode.Disposable.from(...registered);
}
