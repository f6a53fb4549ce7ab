import type { Files } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import type { Step } from '../plan/plan';
import type { ContentCache } from '../scan/reading';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import type { BlockReason } from '../state/entries';
import type { BatchOrigin } from '../trash/batch';
import type { SharedFolder } from '../trash/shared-folder';

export interface ApplySetup {
  files: Record<Side, Files>;
  snapshots: Record<Side, ScanSnapshot>;
  state: AgreedState;
  shared: SharedFolder;
  cache: ContentCache;
  maxTrashBytes: number;
  /** The times that files get in the sandbox, by their times here. Any other gets the present. */
  times: ReadonlyMap<number, number>;
  /** Whether git has a local file as executable. Undefined if it does not track it. */
  executableInGit: (path: string) => boolean | undefined;
  pass: string;
  owner: BatchOrigin['sandbox'];
  signal: AbortSignal;
  log: (line: string) => void;
  /** Each step ends in one of these two, unless the pass fails or the step's folder could not be made. */
  onDone: (step: Step) => void;
  onBlocked: (step: Step, blockReason: BlockReason) => void;
  onSent: () => void;
  onBytes: (bytes: number) => void;
}
