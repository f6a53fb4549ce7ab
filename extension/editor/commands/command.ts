import * as vscode from 'vscode';
import { hasCode } from '../../sandbox/errors';
import { lacksKey } from '../describe';
import { reportError, type Actions } from '../messages';
import type { ServiceLink } from '../service-link';

/** By their ids, less the prefix. Arguments come from menus, key bindings and other extensions. */
export type Commands = Record<string, (...args: unknown[]) => unknown>;

export function registerCommands(link: ServiceLink, commands: Commands): vscode.Disposable {
  const registered = Object.entries(commands).map(([id, run]) =>
    vscode.commands.registerCommand(`sandpiper.${id}`, async (...args: unknown[]) => {
      try {
        return await run(...args);
      } catch (error) {
        return reportError(error, remediesFor(error, link));
      }
    }),
  );
  return vscode.Disposable.from(...registered);
}

function remediesFor(error: unknown, link: ServiceLink): Actions {
  const keyless = hasCode(error, 'needs-key') && link.sandboxes.find(lacksKey);
  return keyless
    ? { 'Set API Key': () => vscode.commands.executeCommand('sandpiper.setKey', keyless.provider) }
    : { 'Show Log': () => vscode.commands.executeCommand('sandpiper.showLog') };
}
