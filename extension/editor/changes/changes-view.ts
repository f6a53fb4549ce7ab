import * as vscode from 'vscode';
import { describeKindChange } from '../../client/entry-kinds';
import { nameOf, parentOf } from '../../sandbox/paths';
import { Owner } from '../owner';
import { plain, plainLines } from '../plain-text';
import { GROUP_LABELS, type ChangeGroup, type ChangeList, type ChangeRow } from './change-list';

type Node = ChangeGroup | ChangeRow;

/**
 * The changes again, in a view of our own. Source Control cannot be told which section to show, and Git's may
 * fill the screen.
 */
export class ChangesView extends Owner implements vscode.TreeDataProvider<Node> {
  readonly onDidChangeTreeData;

  constructor(private readonly list: ChangeList) {
    super();
    this.onDidChangeTreeData = list.onDidChange;
    this.own(vscode.window.createTreeView('sandpiper.changes', { treeDataProvider: this }));
  }

  getChildren(node?: Node): Node[] {
    if (!node) return this.list.groups;
    return 'resourceStates' in node ? node.resourceStates : [];
  }

  getTreeItem(node: Node): vscode.TreeItem {
    if ('resourceStates' in node) {
      return {
        id: `${node.sandbox}/${node.id}`,
        label: GROUP_LABELS[node.id],
        description: plain(node.sandbox),
        collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
        contextValue: `${node.id}Group`,
      };
    }
    const { sandbox, path, kind, reason, kinds } = node.change;
    const notes = [parentOf(path), kinds && describeKindChange(kinds.local, kinds.sandbox)];
    return {
      id: `${sandbox}/${kind}/${path}`,
      label: plain(nameOf(path)),
      description: plain(notes.filter(Boolean).join(' · ')),
      tooltip: plainLines([path, reason]),
      resourceUri: node.resourceUri,
      contextValue: kind,
      command: node.command,
    };
  }
}
