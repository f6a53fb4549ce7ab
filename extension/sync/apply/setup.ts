import type { Files } from '../../sandbox/files';
import type { Side } from '../../sandbox/sync';
import type { Signatures } from '../delta/signatures';
import type { Step } from '../plan/plan';
import type { ContentCache } from '../scan/reading';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import type { BlockReason } from '../state/entries';
import type { BatchOrigin } from '../trash/batch';
import type { SharedFolder } from '../trash/shared-folder';
import type { Moves } from './moves';

export interface ApplySetup {
  files: Record<Side, Files>;
  snapshots: Record<Side, ScanSnapshot>;
  state: AgreedState;
  shared: SharedFolder;
  cache: ContentCache;
  moves: Moves;
  signatures: Signatures;
  /** Paths that could not be written from a basis in this pass, and are sent whole. */
  sendWhole: Set<string>;
  maxTrashBytes: number;
  /** The times that files get in the sandbox, by their times here. Any other gets the present. */
  times: ReadonlyMap<number, number>;
  /** Whether git has a local file as executable. Undefined if it does not track it. */
  executableInGit: (path: string) => boolean | undefined;
  pass: string;
  owner: BatchOrigin['sandbox'];
  signal: AbortSignal;
  log: (line: string) => void;
  /** Each step ends in one of these two, unless the pass fails, its folder could not be made, or it is to be sent whole. */
  onDone: (step: Step) => void;
  onBlocked: (step: Step, blockReason: BlockReason) => void;
  onSent: () => void;
  onBytes: (bytes: number) => void;
}
