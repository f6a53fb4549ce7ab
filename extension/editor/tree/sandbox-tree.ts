import * as vscode from 'vscode';
import type { FileEvent, SandboxInfo } from '../../client/api';
import { CAPABILITIES } from '../../sandbox/capabilities';
import { messageOf } from '../../sandbox/errors';
import { joinPath, parentOf } from '../../sandbox/paths';
import { STATE_APPEARANCES } from '../describe';
import { Owner } from '../owner';
import { isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import { sandboxUri } from '../workspace';
import { DrawnRows } from './drawn-rows';
import { treeItem } from './items';
import type { Node } from './nodes';

/** A folder's first entries. Mounting shows them all. */
const MAX_ENTRIES = 1000;
const TIME_LEFT_REFRESH_MS = 30_000;

type Listing = [name: string, type: vscode.FileType][];

export class SandboxTree extends Owner implements vscode.TreeDataProvider<Node> {
  private readonly changed = this.own(new vscode.EventEmitter<Node | Node[] | void>());
  readonly onDidChangeTreeData = this.changed.event;

  /** By sandbox and folder. Kept until a change is reported, so that redrawing asks a sandbox nothing. */
  private readonly listings = new Map<string, Map<string, Thenable<Listing>>>();
  /** Looking at the tree starts the service once. One that was stopped on purpose stays stopped. */
  private firstLook: Promise<string> | undefined;
  private readonly drawn = new DrawnRows();

  constructor(private readonly connection: ServiceConnection) {
    super();
    this.own(vscode.window.createTreeView('sandpiper.sandboxes', { treeDataProvider: this }));
    this.own(connection.onDidChangeState(() => this.stateChanged()));
    this.own(connection.onDidChangeFiles(({ name, events }) => this.filesChanged(name, events)));
    const clock = setInterval(() => {
      for (const { name, expiresAt } of connection.sandboxes)
        if (expiresAt !== undefined) this.redraw('sandbox', name);
    }, TIME_LEFT_REFRESH_MS);
    this.own({ dispose: () => clearInterval(clock) });
  }

  async refresh(): Promise<void> {
    this.listings.clear();
    await this.connection.refresh();
    this.changed.fire();
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return treeItem(node);
  }

  async getChildren(node?: Node): Promise<Node[]> {
    if (!node) return this.roots();
    if (!('sandbox' in node)) return [];
    const { sandbox } = node;
    switch (node.kind) {
      case 'sandbox':
        return this.childrenOf(this.connection.sandbox(sandbox.name) ?? sandbox);
      case 'details':
        return [
          { kind: 'isolation', sandbox },
          { kind: 'transport', sandbox },
          ...(await this.diskRows(sandbox)),
          ...(sandbox.extraFolders ?? []).map((one): Node => ({ kind: 'extraFolder', sandbox, ...one })),
          ...CAPABILITIES.map((capability): Node => ({ kind: 'capability', sandbox, capability })),
        ];
      case 'folder':
        return this.entries(sandbox, node.path);
      default:
        return [];
    }
  }

  private async roots(): Promise<Node[]> {
    this.firstLook ??= this.connection.client().then(() => 'It has stopped.', messageOf);
    const text = await this.firstLook;
    const { state } = this.connection;
    const rows = this.drawn.roots(state);
    return state ? rows : [{ kind: 'disconnected', text }];
  }

  /** None for a sandbox on another computer, or with an older service. */
  private async diskRows(sandbox: SandboxInfo): Promise<Node[]> {
    if (!this.connection.state) return [];
    const sizes = await this.connection
      .client()
      .then(({ call }) => call.diskUse())
      .catch(() => undefined);
    const bytes = sizes?.[sandbox.identity];
    return bytes ? [{ kind: 'disk', sandbox, bytes }] : [];
  }

  private async entries(sandbox: SandboxInfo, folder: string): Promise<Node[]> {
    const note = (text: string): Node => ({ kind: 'note', sandbox, id: `/${folder}`, text });
    const state = this.connection.sandbox(sandbox.name)?.state ?? 'absent';
    if (state !== 'running') return [note(`Not shown while it is ${STATE_APPEARANCES[state].text}`)];

    const listings = this.listings.get(sandbox.name) ?? new Map<string, Thenable<Listing>>();
    const listing =
      listings.get(folder) ?? vscode.workspace.fs.readDirectory(sandboxUri(sandbox.name, folder));
    this.listings.set(sandbox.name, listings.set(folder, listing));
    try {
      const nodes = (await listing).toSorted(foldersFirst).map(([name, type]): Node => ({
        kind: isFolder(type) ? 'folder' : 'file',
        sandbox,
        path: joinPath(folder, name),
      }));
      if (nodes.length === 0) return [note('Empty')];
      if (nodes.length <= MAX_ENTRIES) return nodes;
      return [...nodes.slice(0, MAX_ENTRIES), note('Mount the workspace to see the rest')];
    } catch (error) {
      listings.delete(folder);
      return [note(messageOf(error))];
    }
  }

  private stateChanged(): void {
    for (const name of this.listings.keys()) {
      if (this.connection.sandbox(name)?.state !== 'running') this.listings.delete(name);
    }
    const stale = this.drawn.update(this.connection.state);
    if (stale === 'all') this.changed.fire();
    else if (stale.length > 0) this.changed.fire(stale);
  }

  private redraw(kind: 'sandbox' | 'folder', name: string): void {
    const row = this.drawn.find(kind, name);
    if (row) this.changed.fire(row);
  }

  private filesChanged(given: string, events: FileEvent[]): void {
    const name = this.connection.sandbox(given)?.name ?? given;
    const listings = this.listings.get(name);
    const stale = events
      .flatMap(({ path, change }) => (change === 'changed' ? [path] : [path, parentOf(path)]))
      .filter((folder) => listings?.delete(folder));
    if (stale.length > 0) this.redraw('folder', name);
  }

  private childrenOf(sandbox: SandboxInfo): Node[] {
    const detail: Node[] = sandbox.detail
      ? [{ kind: 'note', sandbox, id: 'detail', text: sandbox.detail }]
      : [];
    if (!isUsable(sandbox)) return detail;
    return [
      ...detail,
      this.drawn.keep({ kind: 'sync', sandbox }),
      ...sandbox.terminals.map((terminal): Node => ({ kind: 'terminal', sandbox, terminal })),
      ...(sandbox.display ? [{ kind: 'screen', sandbox } as const] : []),
      ...sandbox.ports.map((port): Node => ({ kind: 'port', sandbox, port })),
      ...sandbox.checkpoints.map((checkpoint): Node => ({ kind: 'checkpoint', sandbox, checkpoint })),
      ...(sandbox.capabilities.network.available ? [{ kind: 'network', sandbox } as const] : []),
      ...(sandbox.secrets ?? []).map((secret): Node => ({ kind: 'secret', sandbox, secret })),
      this.drawn.keep({ kind: 'folder', sandbox, path: '' }),
      { kind: 'details', sandbox },
    ];
  }
}

function isFolder(type: vscode.FileType): boolean {
  return (type & vscode.FileType.Directory) !== 0;
}

function foldersFirst([a, typeA]: Listing[number], [b, typeB]: Listing[number]): number {
  return Number(isFolder(typeB)) - Number(isFolder(typeA)) || a.localeCompare(b);
}
