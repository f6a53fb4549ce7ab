import * as vscode from 'vscode';
import type { ProviderInfo, SandboxInfo } from '../../client/api';
import { cancelled, SandpiperError } from '../../sandbox/errors';
import { STATE_APPEARANCES, summaryOf } from '../describe';
import { notify } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import type { Settings } from '../settings';
import { isNode } from '../tree/nodes';
import { belongsToWindow, currentFolder, localFolders } from '../workspace';

export interface Wanted {
  /** Completes "the sandbox to …". */
  purpose: string;
  suits?: (sandbox: SandboxInfo) => boolean;
  /** Why one does not suit, where the tree's row does not show it. */
  objection?: (sandbox: SandboxInfo) => string | undefined;
}

/** The sandbox that a command's argument names: a row of the tree, or a name. */
export function namedSandbox(argument: unknown): string | undefined {
  if (typeof argument === 'string') return argument;
  return isNode(argument) && 'sandbox' in argument ? argument.sandbox.name : undefined;
}

/** The sandbox that the argument names, or else this window's only one, or else the user's choice. */
export async function pickSandbox(
  connection: ServiceConnection,
  argument: unknown,
  { purpose, suits = () => true, objection }: Wanted,
): Promise<SandboxInfo> {
  await connection.client();
  const name = namedSandbox(argument);
  if (name !== undefined) {
    const named = connection.sandbox(name);
    if (named) return named;
    throw new SandpiperError(
      'not-found',
      `There is no sandbox named ${name}. The Sandboxes view lists them all.`,
    );
  }

  const suitable = connection.sandboxes.filter(suits);
  const [only, ...others] = suitable.filter(belongsToWindow);
  if (only && suitable.length === 1) return only;
  if (suitable.length === 0) {
    const boot = { 'Boot Sandbox': () => vscode.commands.executeCommand('sandpiper.boot') };
    const reason = connection.sandboxes.map((sandbox) => objection?.(sandbox)).find(Boolean) ?? '';
    notify(
      'info',
      `There is no sandbox to ${purpose}. ${reason}`.trim(),
      connection.sandboxes.length === 0 ? boot : {},
    );
    throw cancelled();
  }
  const items = [...new Set([...(only ? [only] : []), ...others, ...suitable])].map((sandbox) => ({
    label: plain(sandbox.name),
    description: plain(summaryOf(sandbox, Date.now())),
    iconPath: new vscode.ThemeIcon(STATE_APPEARANCES[sandbox.state].icon),
    sandbox,
  }));
  return (await pick(items, `The sandbox to ${purpose}`)).sandbox;
}

/** The provider that the argument names, or else the only one that suits, or else the user's choice. */
export async function pickProvider(
  connection: ServiceConnection,
  settings: Settings,
  argument: unknown,
  purpose: string,
  suits: (provider: ProviderInfo) => boolean,
): Promise<ProviderInfo> {
  const named = isNode(argument) && 'sandbox' in argument ? argument.sandbox.provider : argument;
  const suitable = (await (await connection.client()).call.providers())
    .filter((provider) => suits(provider) && !settings.isDisabled(provider.id))
    .filter(({ id }) => typeof named !== 'string' || id === named);
  const [only] = suitable;
  if (!only) {
    throw new SandpiperError(
      'usage',
      `There is no provider to ${purpose}. Check the setting sandpiper.disabledProviders.`,
    );
  }
  if (suitable.length === 1) return only;
  const items = suitable.map((provider) => ({ label: provider.id, provider }));
  return (await pick(items, `The provider to ${purpose}`)).provider;
}

/** The folder to sync. It asks only when the workspace has several. */
export async function pickFolder(): Promise<vscode.WorkspaceFolder | undefined> {
  const current = currentFolder();
  if (!current || localFolders().length === 1) return current;
  const items = [current, ...localFolders().filter(({ index }) => index !== current.index)].map((folder) => ({
    label: plain(folder.name),
    description: plain(folder.uri.fsPath),
    folder,
  }));
  return (await pick(items, 'The folder to sync')).folder;
}

export async function pick<Item extends vscode.QuickPickItem>(
  items: Item[],
  placeHolder: string,
): Promise<Item> {
  const chosen = await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true });
  if (chosen) return chosen;
  throw cancelled();
}
