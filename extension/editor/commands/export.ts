import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import * as vscode from 'vscode';
import type { ExportResult, SandboxInfo } from '../../client/api';
import { cancelled } from '../../sandbox/errors';
import { count } from '../../sandbox/text';
import { notify } from '../messages';
import { isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import type { Commands } from './command';
import { pickSandbox } from './pick';

export function exportCommands(connection: ServiceConnection): Commands {
  return {
    async export(argument) {
      const sandbox = await pickSandbox(connection, argument, {
        purpose: 'export the files of',
        suits: isUsable,
      });
      const { name } = sandbox;
      const destination = await askForNewFolder(sandbox);
      const result = await connection.run(`Exporting the files of ${name}`, (service, task) =>
        service.exportFiles(name, destination, undefined, task),
      );
      reportSaved(destination, result);
      const left = [...result.failed, ...result.skipped];
      const [first] = left;
      if (first)
        notify('warning', `${count(left.length, 'file')} could not be saved. ${first.path}: ${first.reason}`);
    },
  };
}

export async function askForNewFolder({ name, sync }: SandboxInfo): Promise<string> {
  const beside = sync && path.dirname(sync.folder);
  const wanted = path.join(beside && existsSync(beside) ? beside : homedir(), `${name}-saved`);
  let free = wanted;
  for (let number = 2; existsSync(free); number++) free = `${wanted}-${number}`;
  const destination = await vscode.window.showSaveDialog({
    title: 'A new folder for the files',
    saveLabel: 'Save',
    defaultUri: vscode.Uri.file(free),
  });
  if (!destination) throw cancelled();
  return destination.fsPath;
}

export function reportSaved(destination: string, { files, readme }: ExportResult): void {
  const saved = `Saved ${count(files, 'file')} in ${destination}.`;
  if (!readme) return notify('info', saved);
  notify('info', `${saved} ${readme.summary}`, {
    'Show How': () => vscode.commands.executeCommand('vscode.open', vscode.Uri.file(readme.file)),
  });
}
