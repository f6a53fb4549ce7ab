import path from 'node:path';
import * as vscode from 'vscode';
import { messageOf } from '../../sandbox/errors';
import { describeEntry, type HistoryEntry } from '../../sandbox/history';
import { nameOf, parentOf } from '../../sandbox/paths';
import { count } from '../../sandbox/text';
import { Owner } from '../owner';
import { plain, plainLines } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { localFolders, setContext } from '../workspace';
import { HISTORY_SCHEME, historyRows, type Grouping, type HistoryNode } from './nodes';

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
/** A sandbox that rewrites a file all the time must not keep the rows from being clicked. */
const REDRAW_MS = 2000;

/** Sync History: what sync replaced in this window's folders, by time or by file. It is hidden until asked for. */
export class HistoryView extends Owner implements vscode.TreeDataProvider<HistoryNode> {
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChangeTreeData = this.changed.event;

  private grouping: Grouping = 'time';
  /** Synced folders that are not the workspace's own: those below it, and those of other windows that were named. */
  private readonly guests = new Set<string>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly connection: ServiceConnection) {
    super();
    this.own(vscode.window.createTreeView('sandpiper.history', { treeDataProvider: this }));
    this.own(
      connection.onDidChangeHistory(() => (this.timer ??= setTimeout(() => this.redraw(), REDRAW_MS))),
    );
    this.own({ dispose: () => clearTimeout(this.timer) });
  }

  async show(folders: string[]): Promise<void> {
    for (const folder of folders) this.guests.add(folder);
    await setContext('showsHistory', true);
    this.redraw();
    await vscode.commands.executeCommand('sandpiper.history.focus');
  }

  async groupBy(grouping: Grouping): Promise<void> {
    this.grouping = grouping;
    await setContext('historyByFile', grouping === 'file');
    this.redraw();
  }

  redraw(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.changed.fire();
  }

  async getChildren(node?: HistoryNode): Promise<HistoryNode[]> {
    if (node) return 'children' in node ? node.children : [];
    try {
      const { call } = await this.connection.client();
      const folders = [...localFolders().map(({ uri }) => uri.fsPath), ...this.guests];
      const all = await Promise.all(folders.map((folder) => call.history({ folder })));
      const distinct = [...new Map(all.map((history) => [history.folder, history])).values()];
      const roots = distinct
        .map((history) => ({ folder: history.folder, children: historyRows(history, this.grouping) }))
        .filter(({ children }) => children.length > 0);
      return roots.length > 1
        ? roots.map((root) => ({ kind: 'folder', ...root }))
        : (roots[0]?.children ?? []);
    } catch (error) {
      return [{ kind: 'note', folder: '', text: messageOf(error) }];
    }
  }

  getTreeItem(node: HistoryNode): vscode.TreeItem {
    const { id, ...item } = itemOf(node, this.grouping);
    return { id: id && [this.grouping, node.folder, node.kind, id].join('/'), ...item };
  }
}

function itemOf(node: HistoryNode, grouping: Grouping): vscode.TreeItem {
  switch (node.kind) {
    case 'folder':
      return {
        id: '.',
        label: plain(path.basename(node.folder)),
        tooltip: plain(node.folder),
        iconPath: new vscode.ThemeIcon('root-folder'),
        collapsibleState: Expanded,
      };
    case 'batch': {
      const { id, time, action, sandbox } = node.first;
      const cause = { rejected: 'rejected', 'restored-over': 'restore' }[action as string];
      return {
        id,
        label: timeText(time),
        description: plain([count(node.size, 'file'), cause, sandbox].filter(Boolean).join(' · ')),
        iconPath: new vscode.ThemeIcon('history'),
        collapsibleState: node.isRecent ? Expanded : Collapsed,
        contextValue: 'batch restorable',
      };
    }
    case 'file':
      return {
        ...fileItem(node.path, count(node.size, 'version')),
        id: node.path,
        collapsibleState: Collapsed,
      };
    case 'version': {
      const { entry } = node;
      const what = describeEntry(entry);
      return {
        ...(grouping === 'time'
          ? fileItem(entry.path, what)
          : { label: timeText(entry.time), description: plain(what) }),
        id: `${entry.id}/${entry.path}`,
        tooltip: plainLines([entry.path, `${timeText(entry.time)}: ${what}`]),
        contextValue: 'version restorable',
        command: { title: 'Compare', command: 'sandpiper.compareVersion', arguments: [node] },
      };
    }
    case 'damaged':
      return {
        id: node.batch.directory,
        label: 'Damaged record',
        description: timeText(node.batch.time),
        tooltip: plain(node.batch.message),
        iconPath: new vscode.ThemeIcon('warning', new vscode.ThemeColor('list.warningForeground')),
        collapsibleState: Expanded,
      };
    case 'copy': {
      const resourceUri = vscode.Uri.file(node.file);
      return { resourceUri, command: { title: 'Open', command: 'vscode.open', arguments: [resourceUri] } };
    }
    case 'note':
      return { label: '', description: plain(node.text), tooltip: plain(node.text) };
  }
}

/** Its own scheme gives the row the file's icon, without Git's marks for the file as it is now. */
function fileItem(file: HistoryEntry['path'], note: string): vscode.TreeItem {
  return {
    label: plain(nameOf(file)),
    description: plain([parentOf(file), note].filter(Boolean).join(' · ')),
    tooltip: plain(file),
    resourceUri: vscode.Uri.from({ scheme: HISTORY_SCHEME, path: `/${file}` }),
    iconPath: vscode.ThemeIcon.File,
  };
}

export function timeText(time: number): string {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString()
    : date.toLocaleString();
}
