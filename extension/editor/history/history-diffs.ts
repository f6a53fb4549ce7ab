import * as vscode from 'vscode';
import { describeKindChange, withKind } from '../../client/entry-kinds';
import type { HistoryEntry } from '../../sandbox/history';
import { nameOf } from '../../sandbox/paths';
import { plain } from '../plain-text';
import { ReadOnlyFiles } from '../read-only-files';
import type { ServiceConnection } from '../service-connection';
import { allTabs, closeSavedTabs, diffSides } from '../tabs';
import { timeText } from './history-view';
import { HISTORY_SCHEME } from './nodes';

/** All that a diff needs to come back after a reload. `openedAt` keeps an earlier "now" from being reused. */
interface Shown {
  folder: string;
  entry: HistoryEntry;
  side: 'then' | 'now';
  openedAt: number;
}

/** Compares a version in the history with the file as it is now. */
export class HistoryDiffs extends ReadOnlyFiles {
  constructor(private readonly connection: ServiceConnection) {
    super(HISTORY_SCHEME);
  }

  async open(folder: string, entry: HistoryEntry): Promise<void> {
    const { then, now } = await (
      await this.connection.client()
    ).call.compareVersion(folder, entry.id, entry.path);
    const openedAt = Date.now();
    const [left, right] = (['then', 'now'] as const).map((side) => {
      const query = JSON.stringify({ folder, entry, side, openedAt } satisfies Shown);
      return vscode.Uri.from({ scheme: HISTORY_SCHEME, path: `/${entry.path}`, query });
    });
    const note = describeKindChange(then.kind, now.kind);
    const title = `${nameOf(entry.path)} (${timeText(entry.time)} ↔ Now${note ? `: ${note}` : ''})`;
    await vscode.commands.executeCommand('vscode.diff', left, right, plain(title));
  }

  /** The version in the active diff. */
  get active(): Shown | undefined {
    const [uri] = diffSides(vscode.window.tabGroups.activeTabGroup.activeTab, HISTORY_SCHEME);
    return uri && shownBy(uri);
  }

  /** Their "now" is out of date once the file has been restored. */
  async close(paths: readonly string[]): Promise<void> {
    const isStale = (uri: vscode.Uri) => paths.includes(shownBy(uri).entry.path);
    await closeSavedTabs(allTabs().filter((tab) => diffSides(tab, HISTORY_SCHEME).some(isStale)));
  }

  protected async load(uri: vscode.Uri): Promise<Uint8Array> {
    const { folder, entry, side } = shownBy(uri);
    const sides = await (await this.connection.client()).call.compareVersion(folder, entry.id, entry.path);
    return withKind(sides[side].content, sides[side].kind, sides[side === 'then' ? 'now' : 'then'].kind);
  }
}

function shownBy({ query }: vscode.Uri): Shown {
  return JSON.parse(query) as Shown;
}
