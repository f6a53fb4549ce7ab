import * as vscode from 'vscode';
import { SandpiperError } from '../../sandbox/errors';
import { inBackground } from '../messages';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';
import { allTabs, closeSavedTabs } from '../tabs';
import { localFolders, MOUNT_SCHEME, mountedFolders, mountOf, sandboxUri, windowKey } from '../workspace';

const INTENT = 'mountIntent';
/** Longer than any reload. An older intent is from a window that was closed instead. */
const INTENT_LIFETIME_MS = 120_000;
const MAX_RETRIES = 4;

interface Intent {
  name: string;
  window: string;
  /** The window's folder on this computer. */
  folder?: string;
  at: number;
  retries?: number;
}

/** Adds sandboxes to the workspace as folders, and removes them with their sandbox. */
export class Mounts extends Owner {
  private removing = false;

  constructor(
    private readonly connection: ServiceConnection,
    private readonly memory: vscode.Memento,
  ) {
    super();
    this.own(connection.onDidChangeState(() => inBackground(() => this.removeOrphan())));
    this.own(connection.onDidChangeState(() => inBackground(() => this.closeOrphanEditors())));
    this.own(vscode.workspace.onDidChangeWorkspaceFolders(() => inBackground(() => this.removeOrphan())));
  }

  async mount(name: string): Promise<void> {
    if (mountOf(name)) return reveal(name);
    if (!vscode.workspace.workspaceFile || !vscode.workspace.workspaceFolders?.length) {
      const folder = localFolders()[0]?.uri.fsPath;
      await this.memory.update(INTENT, {
        name,
        window: windowKey(),
        folder,
        at: Date.now(),
      } satisfies Intent);
      await this.prepareForReload();
      return append(name);
    }
    const added = nextFolderChange();
    append(name);
    await added;
    await reveal(name);
  }

  /** Finishes a mount that reloaded the window. A reload can lose it, and so can the one that a retry causes. */
  async finishAfterReload(): Promise<void> {
    const intent = this.memory.get<Intent>(INTENT);
    // VS Code sometimes comes back with its new workspace empty, without even the folder that it had.
    const { workspaceFile, workspaceFolders = [] } = vscode.workspace;
    const lost = isUntitled(workspaceFile) && workspaceFolders.length === 0 && intent?.folder;
    if (!intent || (!lost && intent.window !== windowKey())) return;
    await this.memory.update(INTENT, undefined);
    if (Date.now() - intent.at > INTENT_LIFETIME_MS) return;
    if (mountOf(intent.name)) return reveal(intent.name);
    const retries = (intent.retries ?? 0) + 1;
    if (retries > MAX_RETRIES) {
      throw new SandpiperError(
        'failed',
        `VS Code lost the mount of ${intent.name} each time it reloaded. Save this window as a workspace, and mount it again.`,
      );
    }
    await this.memory.update(INTENT, { ...intent, retries });
    await this.prepareForReload();
    append(intent.name, lost ? [{ uri: vscode.Uri.file(lost) }] : []);
  }

  /** One at a time, since VS Code takes no change of folders before it has announced the last. */
  private async removeOrphan(): Promise<void> {
    const orphan = mountedFolders().find(({ uri }) => this.connection.isGone(uri.authority));
    if (!orphan || this.removing) return;
    this.removing = true;
    try {
      if (orphan.index === 0) await this.prepareForReload();
      vscode.workspace.updateWorkspaceFolders(orphan.index, 1);
    } finally {
      this.removing = false;
    }
  }

  private closeOrphanEditors(): Promise<void> {
    const isOrphan = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputText &&
      input.uri.scheme === MOUNT_SCHEME &&
      this.connection.isGone(input.uri.authority);
    return closeSavedTabs(allTabs().filter(isOrphan));
  }

  private async prepareForReload(): Promise<void> {
    await (await this.connection.client()).call.prepareForReload();
  }
}

/** code-server presents an untitled workspace as the file that holds it. */
function isUntitled(workspaceFile: vscode.Uri | undefined): boolean {
  if (!workspaceFile) return false;
  return workspaceFile.scheme === 'untitled' || /\/Untitled-\d+\.code-workspace$/.test(workspaceFile.path);
}

/** Always at the end: a change of the first folder reloads even a saved workspace. */
function append(name: string, before: { uri: vscode.Uri }[] = []): void {
  const end = vscode.workspace.workspaceFolders?.length ?? 0;
  if (
    !vscode.workspace.updateWorkspaceFolders(end, 0, ...before, {
      uri: sandboxUri(name),
      name: `${name} (sandbox)`,
    })
  ) {
    throw new SandpiperError('failed', "VS Code is still changing this workspace's folders. Try again.");
  }
}

function nextFolderChange(): Promise<void> {
  return new Promise((resolve) => {
    const listener = vscode.workspace.onDidChangeWorkspaceFolders(() => {
      listener.dispose();
      resolve();
    });
  });
}

async function reveal(name: string): Promise<void> {
  await vscode.commands.executeCommand('revealInExplorer', sandboxUri(name));
}
