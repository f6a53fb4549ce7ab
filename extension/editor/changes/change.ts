import * as vscode from 'vscode';
import type { PendingChange, Side } from '../../sandbox/sync';

export const CHANGE_SCHEME = 'sandpiper-change';

export interface Change extends PendingChange {
  sandbox: string;
}

/** One side of a change, as it was at one version. */
export interface ChangeSide extends Pick<Change, 'sandbox' | 'path' | 'version'> {
  side: Side;
}

export function sideUri({ sandbox, path, version }: Change, side: Side): vscode.Uri {
  return rowUri({ sandbox, path }).with({ query: `${side}:${version}` });
}

/** Names a change in a list, whatever its version. */
export function rowUri({ sandbox, path }: Pick<Change, 'sandbox' | 'path'>): vscode.Uri {
  return vscode.Uri.from({ scheme: CHANGE_SCHEME, authority: sandbox, path: `/${path}` });
}

export function sideOf({ authority, path, query }: vscode.Uri): ChangeSide {
  return {
    sandbox: authority,
    path: path.slice(1),
    side: query.startsWith('local:') ? 'local' : 'sandbox',
    version: query.slice(query.indexOf(':') + 1),
  };
}

/** The versions that a tab shows. */
export function sidesIn(tab: vscode.Tab | undefined): vscode.Uri[] {
  const input = tab?.input;
  const uris = input instanceof vscode.TabInputTextDiff ? [input.original, input.modified] : [];
  return uris.filter(({ scheme }) => scheme === CHANGE_SCHEME);
}
