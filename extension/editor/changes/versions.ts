import * as vscode from 'vscode';
import { fileSystemError } from '../files/file-errors';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';
import { allTabs } from '../workspace';
import { sideOf, sidesIn } from './change';

/** The two sides of a diff, read-only. A version is kept while it is open, since the file may move on. */
export class Versions extends Owner implements vscode.FileSystemProvider {
  readonly onDidChangeFile = this.own(new vscode.EventEmitter<vscode.FileChangeEvent[]>()).event;
  private readonly contents = new Map<string, Uint8Array>();

  constructor(private readonly connection: ServiceConnection) {
    super();
    this.own(vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.length && this.forgetClosed()));
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { sandbox, path, side, version } = sideOf(uri);
    try {
      const content =
        this.contents.get(uri.toString()) ??
        (await (await this.connection.client()).readVersion(sandbox, path, side, version));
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
    const open = new Set(allTabs().flatMap(sidesIn).map(String));
    for (const key of this.contents.keys()) if (!open.has(key)) this.contents.delete(key);
  }
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
