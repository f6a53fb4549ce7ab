// Removes the temporary files that an interrupted write left behind.
import { isTrouble, type Change, type Files } from '../../sandbox/files';
import type { ScanSnapshot } from '../scan/snapshot';
import { isLeaf } from '../state/entries';

export function leftoversIn(snapshot: ScanSnapshot): Change[] {
  const removals: Change[] = [];
  for (const [path, seen] of snapshot.entries.below()) {
    if (seen.exclusion !== 'temporary') continue;
    // One that has grown since the scan is still being written, and its guard spares it.
    if (isLeaf(seen)) removals.push({ op: 'remove', path, guard: { stamp: seen.stamp } });
    // The base64 transport stages a batch in a folder. Sync makes none on this computer.
    else if (seen.kind === 'folder' && snapshot.side === 'sandbox')
      removals.push({ op: 'rmdir', path, recursive: true });
  }
  return removals;
}

export async function sweep(files: Files, snapshot: ScanSnapshot, removals: Change[]): Promise<void> {
  const answers = await files.apply(removals);
  for (const [index, { path }] of removals.entries()) {
    const answer = answers[index];
    if (answer && (!isTrouble(answer) || answer.problem === 'absent')) snapshot.put(path, undefined);
  }
}
