import * as vscode from 'vscode';

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs);
}

/** The sides of a tab's diff that have this scheme. */
export function diffSides(tab: vscode.Tab | undefined, scheme: string): vscode.Uri[] {
  const input = tab?.input;
  const uris = input instanceof vscode.TabInputTextDiff ? [input.original, input.modified] : [];
  return uris.filter((uri) => uri.scheme === scheme);
}

/** One with unsaved text stays, since it may hold the only copy. */
export async function closeSavedTabs(tabs: vscode.Tab[]): Promise<void> {
  const saved = tabs.filter(({ isDirty }) => !isDirty);
  if (saved.length > 0) await vscode.window.tabGroups.close(saved, true);
}
