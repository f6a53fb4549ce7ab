import * as vscode from 'vscode';
import type { ServiceClient } from '../../client/service-client';
import { cancelled } from '../../sandbox/errors';
import type { HistoryEntry, RestoreResult } from '../../sandbox/history';
import { confirm, notify } from '../messages';
import { excerpt, someOf } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import type { HistoryDiffs } from './history-diffs';
import type { HistoryView } from './history-view';

type Restored = Extract<RestoreResult, { outcome: 'restored' }>;

const SHOW_HISTORY = { 'Show History': () => vscode.commands.executeCommand('sandpiper.showHistory') };

/** Brings versions back. It asks before it replaces a newer edit, and offers to take each restore back. */
export class Restorer {
  constructor(
    private readonly connection: ServiceConnection,
    private readonly view: HistoryView,
    private readonly diffs: HistoryDiffs,
  ) {}

  async undo(name: string): Promise<void> {
    const result = await this.run(`Undoing the last sync of ${name}`, (service, force) =>
      service.undoSync({ name, force }),
    );
    if (result.paths.length > 0) this.report(result);
    else notify('info', `Sync with ${name} has left nothing to undo.`, SHOW_HISTORY);
  }

  async restore(folder: string, entries: readonly HistoryEntry[]): Promise<void> {
    const rejected = entries.filter(({ action }) => action === 'rejected').map(({ path }) => path);
    const question = `Put the sandbox's rejected version of ${someOf(rejected)} in your folder?`;
    if (rejected.length > 0 && !(await confirm(question, [], 'Restore'))) return;
    const ids = [...new Set(entries.map(({ id }) => id))];
    this.report(
      await this.restoreBatches(
        folder,
        ids,
        entries.map(({ path }) => path),
      ),
    );
  }

  private restoreBatches(folder: string, ids: string[], paths?: string[]): Promise<Restored> {
    return this.run('Restoring', (service, force) => service.restore({ folder, ids, paths, force }));
  }

  private async run(
    title: string,
    call: (service: ServiceClient['call'], force: boolean) => Promise<RestoreResult>,
  ): Promise<Restored> {
    for (let force = false; ; force = true) {
      const result = await this.connection.run(title, (service) => call(service, force));
      if (result.outcome === 'restored') {
        this.view.redraw();
        await this.diffs.close(result.paths);
        return result;
      }
      const { edited } = result;
      const details = [
        'Your edit is newer than what sync last wrote there. If you replace it, it is kept in Sync History.',
        ...(edited.length > 1 ? ['', ...excerpt(edited)] : []),
      ];
      if (!(await confirm(`Replace your edit of ${someOf(edited)}?`, details, 'Replace'))) throw cancelled();
    }
  }

  private report({ folder, paths, undoId, passedOver = [] }: Restored): void {
    if (!undoId) return notify('info', `Nothing had to change in ${someOf(paths)}.`);
    const busy =
      passedOver.length > 0 ? ` Passed over ${someOf(passedOver)}, which the sandbox keeps rewriting.` : '';
    const takeBack = async () => {
      const taken = await this.restoreBatches(folder, [undoId]);
      notify('info', `Took back the restore of ${someOf(taken.paths)}.`, SHOW_HISTORY);
    };
    notify('info', `Restored ${someOf(paths)}.${busy}`, { Undo: takeBack, ...SHOW_HISTORY });
  }
}
