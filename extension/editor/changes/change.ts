import * as vscode from 'vscode';
import type { EntryKind, PendingChange, Side } from '../../sandbox/sync';
import { diffSides } from '../tabs';

export const CHANGE_SCHEME = 'sandpiper-change';

export interface Change extends PendingChange {
  sandbox: string;
}

/** One side of a change, as it was at one version. */
export interface ChangeSide extends Pick<Change, 'sandbox' | 'path' | 'version'> {
  side: Side;
  /** What this side is, and what the other is. */
  kinds?: [EntryKind, EntryKind];
}

export function sideUri({ sandbox, path, version, kinds }: Change, side: Side): vscode.Uri {
  const both = kinds ? [kinds[side], kinds[side === 'local' ? 'sandbox' : 'local']] : [];
  return rowUri({ sandbox, path }).with({ query: [side, version, ...both].join(':') });
}

/** Names a change in a list, whatever its version. */
export function rowUri({ sandbox, path }: Pick<Change, 'sandbox' | 'path'>): vscode.Uri {
  return vscode.Uri.from({ scheme: CHANGE_SCHEME, authority: sandbox, path: `/${path}` });
}

export function sideOf({ authority, path, query }: vscode.Uri): ChangeSide {
  const [side, version = '', ...kinds] = query.split(':');
  return {
    sandbox: authority,
    path: path.slice(1),
    side: side === 'local' ? 'local' : 'sandbox',
    version,
    kinds: kinds.length === 2 ? (kinds as ChangeSide['kinds']) : undefined,
  };
}

/** The versions that a tab shows. */
export function sidesIn(tab: vscode.Tab | undefined): vscode.Uri[] {
  return diffSides(tab, CHANGE_SCHEME);
}
