export const LOSS_KINDS = [
  'unsynced',
  'skipped',
  'repositories',
  'files',
  'home-repositories',
  'home',
  'programs',
  /** A check failed. */
  'unknown',
  'ignored',
  /** Only a sentence, on where nobody looked. */
  'unchecked',
] as const;

/** One kind of thing that a destroy would discard. */
export interface Loss {
  kind: (typeof LOSS_KINDS)[number];
  summary: string;
  /** Paths in the workspace or the home folder, but for `programs` and `unknown`. */
  items: string[];
  /** Ignored output is named, and does not block. */
  blocking: boolean;
}

/** Starts the items of a loss that lies in the sandbox's home folder. */
export const HOME_PREFIX = '~/';

export function isInHome({ kind }: Loss): boolean {
  return kind === 'home' || kind === 'home-repositories';
}

/** Whether its items are paths, which can be copied out. */
export function isSavable({ kind }: Loss): boolean {
  return kind !== 'programs' && kind !== 'unknown' && kind !== 'unchecked';
}
