// Every notification and dialog goes through here, so that a sandbox's text stays text.
import * as vscode from 'vscode';
import type { TaskOptions } from '../client/service-client';
import type { NetworkAnswer } from '../client/api';
import { cancelled, hasCode, messageOf, SandpiperError } from '../sandbox/errors';
import type { Question } from '../sandbox/provider';
import { plain, plainLines } from './plain-text';

/** Buttons by their titles. */
export type Actions = Record<string, () => unknown>;

const SHOW = {
  info: vscode.window.showInformationMessage,
  warning: vscode.window.showWarningMessage,
  error: vscode.window.showErrorMessage,
};

/** VS Code cuts a notification to one line, of about this many characters, unless it has a button. */
const ONE_LINE = 55;

/** Returns at once: a notification may stay unanswered for ever. */
export function notify(severity: keyof typeof SHOW, message: string, actions: Actions = {}): void {
  const text = plain(message.replace(/\s*\n\s*/g, ' '));
  const buttons = Object.keys(actions);
  if (buttons.length === 0 && text.length > ONE_LINE) buttons.push('OK');
  inBackground(async () => {
    const choice = await SHOW[severity](text, ...buttons);
    if (choice) await actions[choice]?.();
  });
}

export function flash(message: string): void {
  vscode.window.setStatusBarMessage(plain(message), 5000);
}

export async function confirm<Choice extends string>(
  question: string,
  details: readonly string[],
  ...choices: Choice[]
): Promise<Choice | undefined> {
  return SHOW.warning(plain(question), { modal: true, detail: plainLines(details) }, ...choices);
}

export function reportError(error: unknown, actions: Actions = {}): void {
  if (hasCode(error, 'cancelled')) return;
  const provider = error instanceof SandpiperError && error.keyFor;
  const setKey = () => vscode.commands.executeCommand('sandpiper.setKey', provider);
  notify('error', messageOf(error), provider ? { 'Set API Key': setKey } : actions);
}

/** For work that nobody awaits. */
export function inBackground(work: () => Promise<unknown>): void {
  work().catch(reportError);
}

export async function withProgress<T>(
  title: string,
  work: (task: Required<TaskOptions>) => Promise<T>,
): Promise<T> {
  const options = { title: plain(title), location: vscode.ProgressLocation.Notification, cancellable: true };
  return vscode.window.withProgress(options, (progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort(cancelled()));
    // Not "Syncing box: Syncing".
    const onProgress = (text: string) =>
      progress.report({ message: title.startsWith(text) ? '' : plain(text) });
    return work({ signal: cancel.signal, onProgress });
  });
}

export async function answerQuestion({ message, choices, secret }: Question): Promise<string | undefined> {
  if (!choices) {
    const prompt = plain(message);
    return vscode.window.showInputBox({ title: 'Sandpiper', prompt, password: secret, ignoreFocusOut: true });
  }
  const [question = '', ...details] = message.split('\n');
  const chosen = await confirm(question, details, ...choices.map(plain));
  return choices.find((choice) => plain(choice) === chosen);
}

/** Not a dialog: the user may be typing, and a keystroke must not answer it. */
export async function askAboutHost(
  name: string,
  entry: string,
  hosts: string[],
  sharesList: boolean,
): Promise<NetworkAnswer | undefined> {
  const always = sharesList ? 'Always for This Folder' : 'Always';
  const answers: Record<string, NetworkAnswer> = { 'Allow Once': 'once', [always]: 'always', Deny: 'deny' };
  const what = hosts.includes(entry) ? entry : `${entry} (${hosts.join(', ')})`;
  const question = plain(`${name} wants to reach ${what}. It could send your files there.`);
  return answers[(await vscode.window.showWarningMessage(question, ...Object.keys(answers))) ?? ''];
}
