import * as vscode from 'vscode';
import type { FileEvent } from '../../client/api';
import type { ServiceClient } from '../../client/service-client';
import { FileError } from '../../sandbox/errors';
import type { Entry } from '../../sandbox/files';
import { isWorkspacePath, joinPath, TEMPORARY_PREFIX } from '../../sandbox/paths';
import { isSameName } from '../../sandbox/text';
import { Owner } from '../owner';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { MOUNT_SCHEME, mountOf, sandboxUri } from '../workspace';
import { fileSystemError } from './file-errors';
import { hasProblem, LinkResolver, type Resolved } from './link-resolver';

const { FileType, FileChangeType, FileSystemError } = vscode;

const CHANGE_TYPES: Record<FileEvent['change'], vscode.FileChangeType> = {
  created: FileChangeType.Created,
  changed: FileChangeType.Changed,
  deleted: FileChangeType.Deleted,
};

const FILE_TYPES: Record<Entry['kind'], vscode.FileType> = {
  file: FileType.File,
  folder: FileType.Directory,
  link: FileType.SymbolicLink,
  special: FileType.Unknown,
  unreadable: FileType.Unknown,
};

/** VS Code obeys these in every workspace folder, and they can run commands on this computer. */
const OBEYED = /^(\.vscode\/(settings|tasks|launch|mcp|extensions)|\.mcp)\.json$/i;

interface Place {
  client: ServiceClient;
  name: string;
  path: string;
  links: LinkResolver;
}

/** `sandpiper://NAME/path`: a sandbox's workspace, as it is in the sandbox. */
export class SandboxFileSystem extends Owner implements vscode.FileSystemProvider {
  private readonly changed = this.own(new vscode.EventEmitter<vscode.FileChangeEvent[]>());
  readonly onDidChangeFile = this.changed.event;
  private running: string[] = [];

  constructor(private readonly connection: ServiceConnection) {
    super();
    this.own(connection.onDidChangeFiles(({ name, events }) => this.fire(name, ...events)));
    this.own(connection.onDidChangeState(() => this.refreshResumed()));
  }

  /** The service reports on every folder that this window has looked into. */
  watch(): vscode.Disposable {
    return new vscode.Disposable(() => undefined);
  }

  stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    return this.at(uri, async ({ path, links }) => {
      const itself = await links.itself(path);
      const target = itself.entry.kind === 'link' ? await ifThere(links.target(itself.path)) : undefined;
      const { entry } = target ?? itself;
      return {
        type: FILE_TYPES[entry.kind] | FILE_TYPES[itself.entry.kind],
        ctime: 0,
        mtime: 'mtimeMs' in entry ? Math.floor(entry.mtimeMs) : 0,
        size: entry.kind === 'file' ? entry.size : 0,
      };
    });
  }

  readDirectory(uri: vscode.Uri): Promise<[string, vscode.FileType][]> {
    return this.throughLinks(uri, async ({ client, name, path, links }) => {
      const typed = (await client.call.readFolder(name, path)).map(async (entry) => {
        const target = entry.kind === 'link' && (await ifThere(links.target(joinPath(path, entry.name))));
        const type = FILE_TYPES[entry.kind] | (target ? FILE_TYPES[target.entry.kind] : 0);
        return [entry.name, type] satisfies [string, vscode.FileType];
      });
      return Promise.all(typed);
    });
  }

  readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return this.throughLinks(uri, ({ client, name, path }) => client.readFile(name, path));
  }

  writeFile(uri: vscode.Uri, content: Uint8Array, options: { create: boolean; overwrite: boolean }) {
    return this.at(uri, async ({ client, name, path, links }) => {
      // Saving through a link must not replace the link.
      const target = await links.target(path).catch((error: unknown) => {
        if (!hasProblem(error, 'absent')) throw error;
      });
      await links.belowLinks(target?.path ?? path, (real) => client.writeFile(name, real, content, options));
      this.fire(name, { path, change: target ? 'changed' : 'created' });
    });
  }

  createDirectory(uri: vscode.Uri): Promise<void> {
    return this.at(uri, async ({ client, name, path, links }) => {
      await links.belowLinks(path, (real) => client.call.makeFolder(name, real));
      this.fire(name, { path, change: 'created' });
    });
  }

  delete(uri: vscode.Uri, { recursive }: { recursive: boolean }): Promise<void> {
    return this.at(uri, async ({ client, name, path, links }) => {
      await links.belowLinks(path, (real) => client.call.remove(name, real, recursive));
      this.fire(name, { path, change: 'deleted' });
    });
  }

  async rename(from: vscode.Uri, to: vscode.Uri, { overwrite }: { overwrite: boolean }): Promise<void> {
    if (!isSameName(from.authority, to.authority)) {
      await vscode.workspace.fs.copy(from, to, { overwrite });
      return this.delete(from, { recursive: true });
    }
    const destination = pathOf(to);
    return this.at(from, async ({ client, name, path, links }) => {
      await client.call.move(
        name,
        await links.inRealFolder(path),
        await links.inRealFolder(destination),
        overwrite,
      );
      this.fire(name, { path, change: 'deleted' }, { path: destination, change: 'created' });
    });
  }

  private async at<T>(uri: vscode.Uri, operation: (place: Place) => Promise<T>): Promise<T> {
    const name = uri.authority;
    const path = pathOf(uri);
    try {
      const client = await this.connection.watchingFiles(name);
      const root = this.connection.sandbox(name)?.root ?? '/workspace';
      const links = new LinkResolver((other) => client.call.stat(name, other), root);
      return await operation({ client, name, path, links });
    } catch (error) {
      throw fileSystemError(error);
    }
  }

  private throughLinks<T>(uri: vscode.Uri, operation: (place: Place) => Promise<T>): Promise<T> {
    return this.at(uri, (place) =>
      operation(place).catch(async (error: unknown) => {
        if (!hasProblem(error, 'not-file', 'not-folder')) throw error;
        const { path } = await place.links.target(place.path);
        if (path === place.path) throw error;
        return operation({ ...place, path });
      }),
    );
  }

  private fire(name: string, ...events: FileEvent[]): void {
    this.changed.fire(
      events.map(({ path, change }) => ({ type: CHANGE_TYPES[change], uri: sandboxUri(name, path) })),
    );
  }

  /** What VS Code asked for during an outage, it does not ask for again by itself. */
  private refreshResumed(): void {
    const before = this.running;
    this.running = this.connection.sandboxes
      .filter(({ state }) => state === 'running')
      .map(({ name }) => name);
    for (const name of this.running.filter((other) => !before.includes(other))) {
      for (const { uri } of vscode.workspace.textDocuments) {
        if (uri.scheme !== MOUNT_SCHEME || this.connection.sandbox(uri.authority)?.name !== name) continue;
        this.changed.fire([{ type: FileChangeType.Changed, uri }]);
      }
      // An unknown child makes the Explorer list its folders again, and unlike its command takes no focus.
      if (mountOf(name)) this.fire(name, { path: TEMPORARY_PREFIX, change: 'created' });
    }
  }
}

function pathOf(uri: vscode.Uri): string {
  const path = uri.path.replace(/^\/|\/$/g, '');
  if (!isWorkspacePath(path)) {
    throw FileSystemError.NoPermissions(plain(`${uri.path} is not a path inside the sandbox's workspace.`));
  }
  if (OBEYED.test(path)) {
    throw FileSystemError.NoPermissions(
      `VS Code would obey ${path}, so a sandbox's is not opened here. Read or change it in the sandbox's terminal.`,
    );
  }
  return path;
}

/** Undefined for a link that leads nowhere, or out of the workspace. */
function ifThere(target: Promise<Resolved>): Promise<Resolved | undefined> {
  return target.catch((error: unknown) => {
    if (error instanceof FileError) return undefined;
    throw error;
  });
}
