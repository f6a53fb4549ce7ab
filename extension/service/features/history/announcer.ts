import { isUsersDeletion, type HistoryEntry } from '../../../sandbox/history';
import { entriesOf } from '../../../sync/trash/history';
import type { Clients } from '../../contract/client';
import type { SyncFeature } from '../sync';

/** Long enough for the batches of one pass to be told of together. */
const GATHER_MS = 500;

/** Tells the windows when a folder's history has grown, and which of the user's files were deleted. */
export function announceChanges(shared: SyncFeature['shared'], clients: Clients): void {
  const untold = new Map<string, HistoryEntry[]>();
  const tell = () => {
    for (const client of clients.all.filter(({ hello }) => hello?.followsState)) {
      for (const [folder, deleted] of untold) client.tell('historyChanged', folder, deleted);
    }
    untold.clear();
  };
  shared.listeners.add((batch) => {
    if (untold.size === 0) setTimeout(tell, GATHER_MS).unref();
    untold.set(
      batch.folder,
      entriesOf(batch)
        .filter(isUsersDeletion)
        .concat(untold.get(batch.folder) ?? []),
    );
  });
}
