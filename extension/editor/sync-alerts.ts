import * as vscode from 'vscode';
import type { HaltAnswer, SyncHalt, SyncReport } from '../sandbox/sync';
import { count } from '../sandbox/text';
import { notify, type Actions } from './messages';
import type { ServiceConnection } from './service-connection';
import { belongsToWindow } from './workspace';

/** Tells of a halt, and of a first conflict, once each in the windows that they concern. */
export function alertOnSyncTrouble(connection: ServiceConnection): vscode.Disposable {
  const told = new Map<string, { halted?: string; conflicted: boolean }>();
  return connection.onDidChangeState(() => {
    for (const { identity, name, sync } of connection.sandboxes.filter(belongsToWindow)) {
      if (!sync || sync.status.phase === 'syncing') continue;
      const { halt, conflicts } = sync.status;
      const before = told.get(identity);
      told.set(identity, { halted: halt?.reason, conflicted: conflicts > 0 });
      if (halt && halt.reason !== before?.halted) offerToEndHalt(connection, name, halt);
      if (conflicts > 0 && !before?.conflicted) {
        notify(
          'warning',
          `${count(conflicts, 'file')} changed both here and in ${name}. Both versions are kept.`,
          {
            'Show Conflicts': () => vscode.commands.executeCommand('sandpiper.showChanges', name),
          },
        );
      }
    }
  });
}

export function offerToEndHalt(connection: ServiceConnection, name: string, halt: SyncHalt): void {
  const answer = async (choice: HaltAnswer) => {
    // The notification may be old, and a yes to 6 deletions is none to 600.
    const now = connection.sandbox(name)?.sync?.status.halt;
    if (!now) return;
    if (now.reason !== halt.reason || (choice === 'accept-deletions' && now.deletions > halt.deletions))
      return offerToEndHalt(connection, name, now);
    warnOfFailures(
      name,
      await connection.run(`Syncing ${name}`, (service, task) => service.sync(name, choice, task)),
    );
  };
  const actions: Actions = {};
  if (halt.reason === 'replaced-root') actions['Use This Folder'] = () => answer('restore');
  if (halt.side === 'local')
    actions['Export Files…'] = () => vscode.commands.executeCommand('sandpiper.export', name);
  else actions['Restore the Sandbox'] = () => answer('restore');
  if (halt.deletions > 0)
    actions[`Accept ${count(halt.deletions, 'Deletion')}`] = () => answer('accept-deletions');
  notify('warning', `Sync with ${name} has halted. ${halt.message}`, actions);
}

export function warnOfFailures(name: string, { failed }: SyncReport): void {
  const [first] = failed;
  if (!first) return;
  notify(
    'warning',
    `${count(failed.length, 'file')} could not be synced with ${name}, and will be tried again. ${first.path}: ${first.reason}`,
  );
}
