import * as vscode from 'vscode';
import { describeKindChange } from '../../client/entry-kinds';
import { hasCode, SandpiperError } from '../../sandbox/errors';
import { nameOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import { count } from '../../sandbox/text';
import { confirm, inBackground, notify } from '../messages';
import { Owner } from '../owner';
import { excerpt, plain, someOf } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { allTabs, closeSavedTabs } from '../tabs';
import { localUri, setContext } from '../workspace';
import { rowUri, sideOf, sidesIn, sideUri, type Change } from './change';
import type { ChangeList } from './change-list';
import type { Versions } from './versions';

/** Shows changes and settles them. A decision is about what the user last saw, never about a later version. */
export class Review extends Owner {
  /**
   * The version last opened, by row. It outlasts the row, because a file drops off the list for a moment
   * whenever sync catches it in the middle of a write.
   */
  private readonly seen = new Map<string, string>();

  constructor(
    private readonly connection: ServiceConnection,
    private readonly list: ChangeList,
    private readonly versions: Versions,
  ) {
    super();
    const { tabGroups } = vscode.window;
    this.own(connection.onDidChangeState(() => inBackground(() => this.forgetDestroyed())));
    this.own(list.onDidChange(() => this.updateMenus()));
    this.own(tabGroups.onDidChangeTabs(() => this.updateDiffMenus()));
    this.own(tabGroups.onDidChangeTabGroups(() => this.updateDiffMenus()));
  }

  /** The change in the active diff. */
  get active(): Change | undefined {
    const [uri] = sidesIn(vscode.window.tabGroups.activeTabGroup.activeTab);
    return uri && this.list.at(uri);
  }

  async open(change: Change): Promise<void> {
    const theirs = sideUri(change, 'sandbox');
    await closeSavedTabs(tabsOf(change).filter((tab) => versionIn(tab) !== change.version));
    // Fetched first, so that a version that cannot be shown never counts as seen.
    await this.versions.readFile(theirs);

    // Only the right side of a diff can be edited, so a conflict has the local file there, to merge into.
    const file = change.kind === 'conflict' ? await this.localFile(change) : undefined;
    const [left, right, order] = file
      ? [theirs, file, 'Sandbox ↔ Local']
      : [sideUri(change, 'local'), theirs, 'Local ↔ Sandbox'];
    const note = change.kinds && describeKindChange(change.kinds.local, change.kinds.sandbox);
    // The diff's buttons work before the command that opens it has returned.
    this.seen.set(keyOf(change), change.version);
    await vscode.commands.executeCommand(
      'vscode.diff',
      left,
      right,
      `${plain(nameOf(change.path))} (${order}${note ? `: ${note}` : ''})`,
    );
  }

  async decide(keep: Side, changes: Change[]): Promise<void> {
    if (changes.length === 0 || (keep === 'local' && !(await confirmDiscard(changes)))) return;
    for (const name of new Set(changes.map(({ sandbox }) => sandbox))) {
      await this.decideIn(
        name,
        keep,
        changes.filter(({ sandbox }) => sandbox === name),
      );
    }
  }

  private async decideIn(name: string, keep: Side, asked: Change[]): Promise<void> {
    const { call } = await this.connection.client();
    const merged = keep === 'local' ? asked.filter(({ kind }) => kind === 'conflict') : [];
    if (merged.length > 0) {
      await Promise.all(merged.map((change) => this.saveLocalFile(change)));
      await call.sync(name);
      await this.list.reload(name);
    }

    const current: Change[] = [];
    const outdated: Change[] = [];
    for (const change of asked) {
      const now = this.list.at(rowUri(change));
      if (!now) continue;
      const seen = this.lastSeen(change);
      const isCurrent =
        seen === now.version || (merged.includes(change) && (await this.sandboxStillHas(now, seen)));
      (isCurrent ? current : outdated).push(now);
    }
    try {
      if (current.length > 0)
        await call.decide(
          name,
          keep,
          current.map(({ path, version }) => ({ path, version })),
        );
    } finally {
      await this.list.reload(name);
    }
    const settled = asked.filter((change) => !outdated.some(({ path }) => path === change.path));
    for (const change of settled) this.seen.delete(keyOf(change));
    await closeSavedTabs(settled.flatMap(tabsOf));
    await this.showOutdated(outdated);
  }

  /** Whether the sandbox's side is still what was shown, so that only the user's own merge is new. */
  private async sandboxStillHas({ sandbox, path }: Change, version: string): Promise<boolean> {
    try {
      await (await this.connection.client()).readVersion(sandbox, path, 'sandbox', version);
      return true;
    } catch (error) {
      if (hasCode(error, 'refused')) return false;
      throw error;
    }
  }

  private async showOutdated(changes: Change[]): Promise<void> {
    const [first] = changes;
    if (!first) return;
    notify(
      'warning',
      `${someOf(changes.map(({ path }) => path))} changed after you looked, so nothing was decided there. Review the new version.`,
    );
    await this.open(first);
  }

  /** The version that was opened, or that a diff restored after a reload shows, or else the listed one. */
  private lastSeen(change: Change): string {
    return this.seen.get(keyOf(change)) ?? versionIn(tabsOf(change)[0]) ?? change.version;
  }

  private localUriOf({ sandbox, path }: Change): vscode.Uri | undefined {
    const sync = this.connection.sandbox(sandbox)?.sync;
    return sync && localUri(sync.folder, path);
  }

  private async localFile(change: Change): Promise<vscode.Uri | undefined> {
    const uri = this.localUriOf(change);
    const stat = uri && (await vscode.workspace.fs.stat(uri).then(undefined, () => undefined));
    return stat?.type === vscode.FileType.File ? uri : undefined;
  }

  private async saveLocalFile(change: Change): Promise<void> {
    const uri = this.localUriOf(change)?.toString();
    const document = vscode.workspace.textDocuments.find((other) => other.uri.toString() === uri);
    if (document?.isDirty && !(await document.save())) {
      throw new SandpiperError(
        'failed',
        `${change.path} could not be saved, so nothing was decided. Save it first.`,
      );
    }
  }

  private async forgetDestroyed(): Promise<void> {
    const isOrphan = ({ authority }: vscode.Uri) => this.connection.isGone(authority);
    for (const key of this.seen.keys()) if (isOrphan(vscode.Uri.parse(key))) this.seen.delete(key);
    await closeSavedTabs(allTabs().filter((tab) => sidesIn(tab).some(isOrphan)));
  }

  private updateMenus(): void {
    const kinds = new Set(this.list.all.map(({ kind }) => kind));
    void setContext('hasHeld', kinds.has('held'));
    void setContext('hasConflicts', kinds.has('conflict'));
    this.updateDiffMenus();
  }

  private updateDiffMenus(): void {
    void setContext('activeChange', this.active?.kind);
  }
}

async function confirmDiscard(changes: Change[]): Promise<boolean> {
  const [first] = changes;
  if (changes.length === 1 && first?.kind === 'conflict') return true;
  const what = changes.length === 1 ? first?.path : count(changes.length, 'file');
  const details = [
    'The sandbox goes back to what your folder has. What it had is kept in Sync History.',
    ...(changes.length > 1 ? ['', ...excerpt(changes.map(({ path }) => path))] : []),
  ];
  return (await confirm(`Discard the sandbox's changes to ${what}?`, details, 'Discard')) !== undefined;
}

function keyOf(change: Change): string {
  return rowUri(change).toString();
}

function tabsOf(change: Change): vscode.Tab[] {
  const key = keyOf(change);
  return allTabs().filter((tab) => sidesIn(tab).some((uri) => uri.with({ query: '' }).toString() === key));
}

function versionIn(tab: vscode.Tab | undefined): string | undefined {
  const [uri] = sidesIn(tab);
  return uri && sideOf(uri).version;
}
