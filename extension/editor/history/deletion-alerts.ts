import * as vscode from 'vscode';
import type { HistoryEntry } from '../../sandbox/history';
import { listed } from '../../sandbox/text';
import { notify } from '../messages';
import { someOf } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { isInWindow } from '../workspace';
import type { Restorer } from './restorer';

/** After a notice, further deletions are gathered for this long, so that slow ones do not get one each. */
const QUIET_MS = 30_000;

/** Tells of the user's files that a sandbox has deleted, and offers them back. */
export function alertOnDeletions(connection: ServiceConnection, restorer: Restorer): vscode.Disposable {
  const untold = new Map<string, HistoryEntry[]>();
  let quiet: NodeJS.Timeout | undefined;

  function tell(): void {
    quiet = untold.size > 0 ? setTimeout(tell, QUIET_MS) : undefined;
    for (const [folder, entries] of untold) {
      const names = listed([...new Set(entries.map(({ sandbox }) => sandbox ?? 'A sandbox'))]);
      notify('info', `${names} deleted ${someOf(entries.map(({ path }) => path))} from your folder.`, {
        Restore: () => restorer.restore(folder, entries),
        'Show History': () => vscode.commands.executeCommand('sandpiper.showHistory'),
      });
    }
    untold.clear();
  }

  const listener = connection.onDidChangeHistory(({ folder, deleted }) => {
    if (deleted.length === 0 || !isInWindow(folder)) return;
    untold.set(folder, (untold.get(folder) ?? []).concat(deleted));
    if (!quiet) tell();
  });
  return vscode.Disposable.from(listener, { dispose: () => clearTimeout(quiet) });
}
