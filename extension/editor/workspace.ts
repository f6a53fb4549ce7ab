// What this window has open, and which sandboxes that makes its own.
import { realpathSync } from 'node:fs';
import * as vscode from 'vscode';
import type { SandboxInfo } from '../client/api';
import { pathInside } from '../sandbox/local-path';
import { isSameName } from '../sandbox/text';

export const MOUNT_SCHEME = 'sandpiper';

export function sandboxUri(name: string, workspacePath = ''): vscode.Uri {
  return vscode.Uri.from({ scheme: MOUNT_SCHEME, authority: name, path: `/${workspacePath}` });
}

export function localFolders(): vscode.WorkspaceFolder[] {
  return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
}

export function mountedFolders(): vscode.WorkspaceFolder[] {
  return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === MOUNT_SCHEME);
}

export function mountOf(name: string): vscode.WorkspaceFolder | undefined {
  return mountedFolders().find(({ uri }) => isSameName(uri.authority, name));
}

/** For the `when` clauses in package.json. */
export function setContext(key: string, value: unknown): Thenable<unknown> {
  return vscode.commands.executeCommand('setContext', `sandpiper.${key}`, value);
}

/** The local folder of the file being edited, or else the first. */
export function currentFolder(): vscode.WorkspaceFolder | undefined {
  const edited = vscode.window.activeTextEditor?.document.uri;
  return (edited?.scheme === 'file' && vscode.workspace.getWorkspaceFolder(edited)) || localFolders()[0];
}

/** Names this window across a reload, also the one that turns a folder into a workspace. */
export function windowKey(): string {
  return `vscode:${localFolders()[0]?.uri.toString() ?? ''}`;
}

export function syncsFolder(sandbox: SandboxInfo, folder: vscode.WorkspaceFolder): boolean {
  return sandbox.sync !== undefined && pathBelow(folder, sandbox.sync.folder) === '';
}

export function belongsToWindow({ name, sync }: SandboxInfo): boolean {
  if (mountOf(name)) return true;
  if (!sync) return localFolders().length === 0;
  return isInWindow(sync.folder);
}

export function isInWindow(syncedFolder: string): boolean {
  return localFolders().some((folder) => pathBelow(folder, syncedFolder) !== undefined);
}

/** A synced file, as this window spells it: the service resolves links in a folder's path, VS Code does not. */
export function localUri(syncedFolder: string, workspacePath = ''): vscode.Uri {
  for (const folder of localFolders()) {
    const below = pathBelow(folder, syncedFolder);
    if (below !== undefined) return vscode.Uri.joinPath(folder.uri, below, workspacePath);
  }
  return vscode.Uri.joinPath(vscode.Uri.file(syncedFolder), workspacePath);
}

function pathBelow(folder: vscode.WorkspaceFolder, target: string): string | undefined {
  return pathInside(resolved(folder.uri.fsPath), resolved(target));
}

function resolved(folder: string): string {
  try {
    return realpathSync.native(folder);
  } catch {
    return folder;
  }
}
