// What the user is told when sync stops and waits for them.
import type { Side, SyncHalt } from '../../sandbox/sync';
import { count } from '../../sandbox/text';

export function deletionsHalt({ count: deletions, earlier }: { count: number; earlier: number }): SyncHalt {
  const before = earlier > 0 ? `, after ${earlier} that went to the sync history in the last minutes` : '';
  const message =
    `The sandbox deleted ${count(deletions, 'file')}${before}, so nothing comes back from it for now. ` +
    'Restore the sandbox from the local folder, or accept the deletions.';
  return { reason: 'deletions', side: 'sandbox', message, deletions };
}

export function missingRootHalt(side: Side, folder: string, files: number): SyncHalt {
  const message =
    side === 'local'
      ? `The folder ${folder} is missing, so nothing is synced. Put it back, or export the sandbox's files.`
      : `The sandbox's workspace is missing. Restore it from the local folder, or accept ${count(files, 'deletion')}.`;
  return { reason: 'missing-root', side, message, deletions: side === 'local' ? 0 : files };
}

export function replacedRootHalt(folder: string): SyncHalt {
  const message =
    `${folder} is not the folder that it was, so nothing is synced. Its disk may be unmounted, or a copy may have ` +
    'taken its place. Put the old one back, or go on with this one, which deletes and overwrites nothing.';
  return { reason: 'replaced-root', side: 'local', message, deletions: 0 };
}
