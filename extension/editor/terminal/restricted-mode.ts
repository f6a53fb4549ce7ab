import * as vscode from 'vscode';
import { confirm } from '../messages';

const ALLOW = 'terminal.integrated.allowInUntrustedWorkspace';

/** Before any terminal, even one in a sandbox, VS Code asks to trust the folder: the very thing to avoid. */
export function wouldAskForTrust(): boolean {
  return !vscode.workspace.isTrusted && vscode.workspace.getConfiguration().get(ALLOW) === false;
}

/** Returns whether a terminal may be opened. In Restricted Mode, it first asks the user to allow that. */
export async function allowTerminals(): Promise<boolean> {
  if (!wouldAskForTrust()) return true;
  const details = [
    'VS Code opens no terminal in a folder that you have not trusted. You need not trust it to use a sandbox.',
    '',
    `This turns on the setting ${ALLOW}. It also allows your own computer's terminals in such folders.`,
  ];
  if (!(await confirm('Allow terminals in Restricted Mode?', details, 'Allow Terminals'))) return false;
  await vscode.workspace.getConfiguration().update(ALLOW, true, vscode.ConfigurationTarget.Global);
  return true;
}
