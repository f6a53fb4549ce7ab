import * as vscode from 'vscode';
import type { HistoryDiffs } from '../history/history-diffs';
import type { HistoryView } from '../history/history-view';
import { versionsIn } from '../history/nodes';
import type { Restorer } from '../history/restorer';
import type { ServiceConnection } from '../service-connection';
import { belongsToWindow } from '../workspace';
import type { Commands } from './command';
import { namedSandbox, pickSandbox } from './pick';

export function historyCommands(
  connection: ServiceConnection,
  view: HistoryView,
  diffs: HistoryDiffs,
  restorer: Restorer,
): Commands {
  return {
    async showHistory(argument) {
      const { call } = await connection.client();
      const name = namedSandbox(argument);
      const named = name === undefined ? [] : [(await call.history({ name })).folder];
      await view.show([
        ...connection.sandboxes.filter(belongsToWindow).flatMap(({ sync }) => sync?.folder ?? []),
        ...named,
      ]);
    },
    historyByTime: () => view.groupBy('time'),
    historyByFile: () => view.groupBy('file'),

    async compareVersion(row) {
      const { folder = '', entries: [entry] = [] } = versionsIn(row) ?? {};
      if (entry) await diffs.open(folder, entry);
    },

    async restoreVersion(...args) {
      // A row that has just been redrawn arrives as undefined, and must not stand for another file's diff.
      const shown = args.length === 0 || args[0] instanceof vscode.Uri ? diffs.active : undefined;
      const chosen = shown ? { folder: shown.folder, entries: [shown.entry] } : versionsIn(args[0]);
      if (chosen) await restorer.restore(chosen.folder, chosen.entries);
    },

    async undo(argument) {
      const wanted = {
        purpose: 'undo a sync of',
        suits: ({ sync }: { sync?: object }) => sync !== undefined,
      };
      await connection.client();
      if (namedSandbox(argument) === undefined && !connection.sandboxes.some(wanted.suits))
        return view.show([]);
      await restorer.undo(namedSandbox(argument) ?? (await pickSandbox(connection, argument, wanted)).name);
    },
  };
}
