import * as vscode from 'vscode';
import { fileSystemError } from './files/file-errors';
import { Owner } from './owner';
import { allTabs, diffSides } from './tabs';

/** The sides of diffs, under a scheme of their own. One is kept while it is open, since its file may move on. */
export abstract class ReadOnlyFiles extends Owner implements vscode.FileSystemProvider {
  readonly onDidChangeFile = this.own(new vscode.EventEmitter<vscode.FileChangeEvent[]>()).event;
  private readonly contents = new Map<string, Uint8Array>();

  constructor(private readonly scheme: string) {
    super();
    this.own(vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.length && this.forgetClosed()));
  }

  register(): vscode.Disposable {
    const options = { isCaseSensitive: true, isReadonly: true };
    return vscode.workspace.registerFileSystemProvider(this.scheme, this, options);
  }

  protected abstract load(uri: vscode.Uri): Promise<Uint8Array>;

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    try {
      const content = this.contents.get(uri.toString()) ?? (await this.load(uri));
      this.contents.set(uri.toString(), content);
      return content;
    } catch (error) {
      throw fileSystemError(error);
    }
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: (await this.readFile(uri)).length };
  }

  watch(): vscode.Disposable {
    return new vscode.Disposable(() => undefined);
  }

  readonly readDirectory = refuse;
  readonly createDirectory = refuse;
  readonly writeFile = refuse;
  readonly delete = refuse;
  readonly rename = refuse;

  private forgetClosed(): void {
    const open = new Set(allTabs().flatMap((tab) => diffSides(tab, this.scheme).map(String)));
    for (const key of this.contents.keys()) if (!open.has(key)) this.contents.delete(key);
  }
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
