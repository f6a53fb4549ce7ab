import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { SandboxInfo } from '../client/api';
import { pendingCount, syncProblem } from '../client/sync-summary';
import { MODE_TEXTS, STATE_APPEARANCES, syncAction, syncAppearance } from './describe';
import { plain, plainLines } from './plain-text';
import type { ServiceConnection } from './service-connection';
import { belongsToWindow } from './workspace';

/** With more sandboxes than this, the last item stands for all the rest. */
const MAX_ITEMS = 3;

/** An item for each of this window's sandboxes, starting with the one that most needs attention. */
export function showSyncStatus(connection: ServiceConnection): vscode.Disposable {
  const items = Array.from({ length: MAX_ITEMS }, (_, index) => {
    const id = index === 0 ? 'sandpiper.sync' : `sandpiper.sync${index + 1}`;
    const item = vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Left, -index / MAX_ITEMS);
    item.name = index === 0 ? 'Sandpiper Sync' : `Sandpiper Sync ${index + 1}`;
    return item;
  });

  function update(): void {
    const rows = connection.sandboxes
      .filter(belongsToWindow)
      .flatMap(rowOf)
      .sort((a, b) => b.urgency - a.urgency);
    for (const [index, item] of items.entries()) {
      const own = rows.slice(index, index === MAX_ITEMS - 1 ? undefined : index + 1);
      const [first] = own;
      if (!first) {
        item.hide();
        continue;
      }
      const { name, look, action } = first;
      const more = own.length > 1 ? ` (+${own.length - 1} more)` : '';
      item.text = `$(${look.icon}) ${plain(name)}: ${look.text.toLowerCase()}${more}`;
      item.backgroundColor =
        look.severity && new vscode.ThemeColor(`statusBarItem.${look.severity}Background`);
      // Setting it again would make VS Code drop a click that is on its way.
      const command = { ...action, arguments: [name] };
      if (!isDeepStrictEqual(item.command, command)) item.command = command;
      item.tooltip = plainLines([...own.flatMap(({ tooltip }) => tooltip), `Click: ${action.title}`]);
      item.show();
    }
  }

  return vscode.Disposable.from(...items, connection.onDidChangeState(update));
}

function rowOf({ name, state, sync }: SandboxInfo) {
  if (!sync) return [];
  const pending = pendingCount(sync) > 0;
  const asleep = state !== 'running' && sync.status.phase === 'offline' && !pending;
  const look = asleep ? STATE_APPEARANCES[state] : syncAppearance(sync);
  const urgency = [look.severity === 'error', look.severity, pending, !asleep].filter(Boolean).length;
  const tooltip = [
    `Sandbox ${name}: ${look.text.toLowerCase()}; ${MODE_TEXTS[sync.mode]}.`,
    syncProblem(sync),
  ];
  return [{ name, look, urgency, tooltip, action: syncAction(sync) }];
}
