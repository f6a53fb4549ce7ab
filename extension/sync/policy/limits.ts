import { SandpiperError } from '../../sandbox/errors';
import type { Side, SyncLimits } from '../../sandbox/sync';
import { count } from '../../sandbox/text';

export const DEFAULT_LIMITS: SyncLimits = {
  maxFileBytes: 4 * 2 ** 30,
  maxFiles: 500_000,
  maxDepth: 100,
  maxTrashBytes: 8 * 2 ** 30,
};

/** A diff holds both versions in memory. */
export const MAX_DIFF_BYTES = 50 * 2 ** 20;

export interface SyncTiming {
  /** How long a local deletion or an emptied file waits, in case it is the first half of a save. */
  settleMs: number;
  /** How long the sandbox must have deleted nothing before its deletions are judged. */
  quietMs: number;
  /** How long a deletion counts towards a halt. */
  deletionsMs: number;
  /** How often the local root is checked for having been replaced, of which no watch tells. */
  rootCheckMs: number;
  /** How long the agreed state may go uncommitted, at least. */
  commitMs: number;
  /** From this many entries, a save in a folder is looked at alone, and the folder is listed only after `relistMs`. */
  largeFolder: number;
  relistMs: number;
}

export const DEFAULT_TIMING: SyncTiming = {
  settleMs: 300,
  quietMs: 1000,
  deletionsMs: 600_000,
  rootCheckMs: 2000,
  commitMs: 1000,
  largeFolder: 1000,
  relistMs: 60_000,
};

export function tooManyFiles(side: Side, maxFiles: number): SandpiperError {
  return new SandpiperError(
    'refused',
    `The ${side === 'local' ? 'local folder' : 'sandbox'} lists more than ${count(maxFiles, 'file')}, ` +
      'the limit maxFiles. Name what need not travel in .sandpiperignore, or raise the limit.',
  );
}
