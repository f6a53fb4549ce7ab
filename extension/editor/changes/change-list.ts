import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import { pendingCount } from '../../client/sync-summary';
import type { PendingChange } from '../../sandbox/sync';
import { inBackground, notify } from '../messages';
import { Owner } from '../owner';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { belongsToWindow } from '../workspace';
import { CHANGE_SCHEME, rowUri, type Change } from './change';

export interface ChangeRow extends vscode.SourceControlResourceState {
  change: Change;
}

/** Shaped as a group of Source Control, so that the same commands serve both. */
export interface ChangeGroup {
  id: Change['kind'];
  sandbox: string;
  resourceStates: ChangeRow[];
}

export const GROUP_LABELS = { conflict: 'Conflicts', held: 'Held for Review' };

interface Section {
  control: vscode.SourceControl;
  groups: Record<Change['kind'], vscode.SourceControlResourceGroup>;
  /** By path. */
  rows: Map<string, ChangeRow>;
}

const BADGES = {
  add: ['A', 'gitDecoration.addedResourceForeground'],
  modify: ['M', 'gitDecoration.modifiedResourceForeground'],
  delete: ['D', 'gitDecoration.deletedResourceForeground'],
  conflict: ['!', 'gitDecoration.conflictingResourceForeground'],
} as const;

/** Sandbox Changes in the Source Control view: a section for each sandbox, while it has any. */
export class ChangeList extends Owner implements vscode.FileDecorationProvider {
  private readonly changed = this.own(new vscode.EventEmitter<undefined>());
  readonly onDidChangeFileDecorations = this.changed.event;
  readonly onDidChange = this.changed.event;

  private readonly sections = new Map<string, Section>();
  /** What was last fetched for each sandbox. */
  private readonly revisions = new Map<string, string>();
  /** Sandboxes of other windows that the user has asked to see here. */
  private readonly guests = new Set<string>();

  constructor(private readonly connection: ServiceConnection) {
    super();
    this.own(vscode.window.registerFileDecorationProvider(this));
    this.own(connection.onDidChangeState(() => this.stateChanged()));
    this.own({ dispose: () => this.sections.forEach(({ control }) => control.dispose()) });
  }

  get all(): Change[] {
    return [...this.sections.values()].flatMap(({ rows }) => [...rows.values()].map((row) => row.change));
  }

  /** Those that are not empty, conflicts first. */
  get groups(): ChangeGroup[] {
    return (['conflict', 'held'] as const)
      .flatMap((id) =>
        [...this.sections].map(([sandbox, { rows }]) => {
          return {
            id,
            sandbox,
            resourceStates: [...rows.values()].filter(({ change }) => change.kind === id),
          };
        }),
      )
      .filter(({ resourceStates }) => resourceStates.length > 0);
  }

  at({ scheme, authority, path }: vscode.Uri): Change | undefined {
    const section = this.sections.get(this.connection.sandbox(authority)?.name ?? '');
    return scheme === CHANGE_SCHEME ? section?.rows.get(path.slice(1))?.change : undefined;
  }

  async reveal(name: string | undefined): Promise<void> {
    if (name !== undefined) this.guests.add(name);
    // A revision is known a moment before its rows are.
    const names = new Set([...this.revisions.keys(), ...(name === undefined ? [] : [name])]);
    await Promise.all([...names].filter((one) => !this.sections.has(one)).map((one) => this.reload(one)));
    if (this.sections.size === 0) return notify('info', 'There are no sandbox changes to review.');
    await vscode.commands.executeCommand('sandpiper.changes.focus');
  }

  async reload(name: string): Promise<void> {
    this.show(name, (await (await this.connection.client()).call.changes(name)).pending);
  }

  provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const change = uri.query ? undefined : this.at(uri);
    if (!change) return undefined;
    const [badge, color] = BADGES[change.kind === 'conflict' ? 'conflict' : change.effect];
    return { badge, color: new vscode.ThemeColor(color), tooltip: plain(change.reason) };
  }

  private stateChanged(): void {
    const shown = this.connection.sandboxes.filter(
      (sandbox) =>
        pendingCount(sandbox.sync) > 0 && (this.guests.has(sandbox.name) || belongsToWindow(sandbox)),
    );
    for (const name of new Set([...this.revisions.keys(), ...this.sections.keys()])) {
      if (shown.some((sandbox) => sandbox.name === name)) continue;
      this.revisions.delete(name);
      this.show(name, []);
    }
    for (const { name, identity, sync } of shown) {
      const revision = `${identity}/${sync?.status.revision}`;
      if (this.revisions.get(name) === revision) continue;
      this.revisions.set(name, revision);
      inBackground(() => this.reload(name));
    }
  }

  private show(sandbox: string, pending: PendingChange[]): void {
    if (pending.length === 0) {
      this.sections.get(sandbox)?.control.dispose();
      this.sections.delete(sandbox);
    } else {
      const section = this.sections.get(sandbox) ?? createSection(sandbox);
      this.sections.set(sandbox, section);
      const rows = pending.map((change) => rowOf({ ...change, sandbox }, section.rows.get(change.path)));
      section.rows = new Map(rows.map((row) => [row.change.path, row]));
      for (const [kind, group] of Object.entries(section.groups)) {
        group.resourceStates = rows.filter(({ change }) => change.kind === kind);
      }
    }
    this.changed.fire(undefined);
  }
}

function createSection(sandbox: string): Section {
  const control = vscode.scm.createSourceControl('sandpiper', `Sandbox Changes: ${sandbox}`);
  control.inputBox.visible = false;
  const group = (id: Change['kind']) =>
    Object.assign(control.createResourceGroup(id, GROUP_LABELS[id]), { hideWhenEmpty: true });
  const groups = { conflict: group('conflict'), held: group('held') };
  return { control, groups, rows: new Map() };
}

/** A row that looks the same stays the same object: VS Code redraws a new one, which swallows a click on it. */
function rowOf(change: Change, earlier: ChangeRow | undefined): ChangeRow {
  if (earlier && isDeepStrictEqual({ ...earlier.change, version: change.version }, change)) {
    return Object.assign(earlier, { change });
  }
  const row: ChangeRow = {
    change,
    resourceUri: rowUri(change),
    decorations: { strikeThrough: change.effect === 'delete', tooltip: plain(change.reason) },
  };
  return Object.assign(row, {
    command: { title: 'Open Change', command: 'sandpiper.openChange', arguments: [row] },
  });
}
