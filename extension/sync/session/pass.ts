// What the phases of one pass share.
import type { Files } from '../../sandbox/files';
import type { FolderContext } from '../../sandbox/folder-context';
import type { HaltAnswer, Side, SyncLimits, SyncOptions } from '../../sandbox/sync';
import type { Transfer } from '../../sandbox/text';
import type { Place, Step } from '../plan/plan';
import type { DiskSpace } from '../policy/disk-room';
import type { SyncTiming } from '../policy/limits';
import type { ChangeTracker } from '../scan/change-tracker';
import type { ContentCache, Wanted } from '../scan/reading';
import type { ScanSnapshot } from '../scan/snapshot';
import { lacksHash, SIDES, type BlockReason } from '../state/entries';
import type { SharedFolder } from '../trash/shared-folder';
import type { Scopes } from './scopes';

export interface ReconcilerSetup {
  name: string;
  identity: string;
  stateFolder: string;
  options: SyncOptions;
  limits: SyncLimits;
  timing: SyncTiming;
  local: Files;
  shared: SharedFolder;
  context: FolderContext;
  diskSpace: () => DiskSpace;
  /** Throws if nothing may be written to the local folder. */
  checkState: () => void;
  log: (line: string) => void;
  onProgress: (progress: Transfer) => void;
  onDone: (step: Step) => void;
}

export interface PassRequest {
  files: Record<Side, Files>;
  trackers: Record<Side, ChangeTracker>;
  signal: AbortSignal;
  /** The sides to list in full, whatever the hints say. */
  everything: readonly Side[];
  /** Looks again at all that is outstanding, although its time has not come. */
  retryNow?: boolean;
  answer?: HaltAnswer;
  /** Does nothing but make some sides win. `winners` is called once the unresolved paths are up to date. */
  decision?: { id: string; winners: () => ReadonlyMap<string, Side> };
}

export interface Pass extends PassRequest {
  /** Names the pass in the trash. */
  id: string;
  cache: ContentCache;
  scopes: Scopes;
  blockReasons: Map<string, BlockReason>;
  sendWhole: Set<string>;
  scannedAt: number;
}

/** Returns whether there was anything to hash. */
export async function hashPlaces(
  pass: Pass,
  snapshots: Record<Side, ScanSnapshot>,
  places: Place[],
): Promise<boolean> {
  for (const side of places.length > 0 ? SIDES : []) {
    const snapshot = snapshots[side];
    const wanted = new Map<string, Wanted>();
    for (const place of places) {
      const file = snapshot.entries.get(place.path);
      if (place.side === side && lacksHash(file)) wanted.set(place.path, { path: place.path, file });
    }
    const blockReasons = await pass.cache.hash(pass.files[side], [...wanted.values()], pass.signal);
    for (const [path, blockReason] of blockReasons) snapshot.markOpaque(path, blockReason);
  }
  return places.length > 0;
}
