// A file or a folder that is made private after it has travelled becomes so on the other side too.
import type { Change, Files } from '../../sandbox/files';
import type { Side, SyncMode } from '../../sandbox/sync';
import type { ScanSnapshot } from '../scan/snapshot';
import { isExcluded, otherSide, SIDES } from '../state/entries';

export async function passOnPrivacy(
  files: Record<Side, Files>,
  snapshots: Record<Side, ScanSnapshot>,
  mode: SyncMode,
): Promise<void> {
  for (const from of SIDES) {
    const { madePrivate, entries } = snapshots[from];
    const to = otherSide(from);
    const changes = [...madePrivate].flatMap((path): Change[] => {
      const [source, target] = [entries.get(path), snapshots[to].entries.get(path)];
      const isOpen = (target?.kind === 'file' || target?.kind === 'folder') && !target.private;
      return isOpen && source?.kind === target.kind && !isExcluded(source) ? [{ op: 'restrict', path }] : [];
    });
    if (changes.length > 0 && (to === 'sandbox' || mode === 'two-way')) await files[to].apply(changes);
    madePrivate.clear();
  }
}
