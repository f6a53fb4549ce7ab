import * as vscode from 'vscode';
import { MODE_TEXTS, STATE_APPEARANCES, syncAppearance } from './describe';
import { plain, plainLines } from './plain-text';
import type { ServiceConnection } from './service-connection';
import { belongsToWindow } from './workspace';

/** Shows the sync of whichever of this window's sandboxes most needs attention. */
export function showSyncStatus(connection: ServiceConnection): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('sandpiper.sync', vscode.StatusBarAlignment.Left);
  item.name = 'Sandpiper Sync';

  function update(): void {
    const rows = connection.sandboxes.filter(belongsToWindow).flatMap(({ name, state, sync }) => {
      if (!sync) return [];
      const pending = sync.status.conflicts + sync.status.held > 0;
      const asleep = state !== 'running' && sync.status.phase === 'offline' && !pending;
      const look = asleep ? STATE_APPEARANCES[state] : syncAppearance(sync);
      const urgency = [look.severity === 'error', look.severity, pending, !asleep].filter(Boolean).length;
      return [{ name, sync, look, urgency, review: pending && look.severity !== 'error' }];
    });
    const [first] = rows.toSorted((a, b) => b.urgency - a.urgency);
    if (!first) return item.hide();

    const { name, look, review } = first;
    item.text = `$(${look.icon}) ${plain(name)}: ${look.text.toLowerCase()}`;
    item.backgroundColor = look.severity && new vscode.ThemeColor(`statusBarItem.${look.severity}Background`);
    item.command = review
      ? 'sandpiper.showChanges'
      : { title: 'Sync Now', command: 'sandpiper.sync', arguments: [name] };
    item.tooltip = plainLines([
      ...rows.flatMap(({ name, sync, look }) => [
        `Sandbox ${name}: ${look.text.toLowerCase()}; ${MODE_TEXTS[sync.mode]}.`,
        sync.status.halt?.message ?? sync.status.error,
      ]),
      review ? 'Click to review.' : 'Click to sync now.',
    ]);
    item.show();
  }

  return vscode.Disposable.from(item, connection.onDidChangeState(update));
}
