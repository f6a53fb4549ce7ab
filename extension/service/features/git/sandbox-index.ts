// The index that the sandbox is to have: the one here, but for what sync keeps back.
import type { Checkout } from '../../../host/repository/checkout';
import { MODES, statOf, type Entry } from '../../../host/repository/entries';
import type { GitContext } from './context';

export interface Index {
  entries: Entry[];
  /** The staged files, which no commit holds. */
  blobs: string[];
  intentToAdd: string[];
  skipWorktree: string[];
  assumeUnchanged: string[];
  /** The tracked files that are here, and not in the sandbox. */
  absent: string[];
  /** The user has told git to skip a file that the sandbox has too. */
  hidesChanges: boolean;
}

const pathsOf = (some: { path: string }[]) => some.map(({ path }) => path);

/** A file that sync keeps back stays as it was committed, and git is told not to miss it. */
export function indexFor(context: GitContext, checkout: Checkout): Index {
  const { engine, repository } = context;
  const hasReached = (path: string) => engine.hasReached(context.pathOf(path));
  const isAbsent = (path: string) => !hasReached(path) && !!statOf(repository, path);
  const isKeptBack = (path: string) =>
    isAbsent(path) || (!hasReached(path) && !engine.wouldCarry(context.pathOf(path)));

  const withheld = checkout.staged.filter(({ path }) => isKeptBack(path));
  const committed = withheld.flatMap(({ path, before }) => (before ? { ...before, path, stage: 0 } : []));
  const [staged, unsent] = [new Set(pathsOf(checkout.staged)), new Set(pathsOf(withheld))];
  const sent = checkout.index.filter(({ path }) => !unsent.has(path));
  const entries = sent.filter(({ intentToAdd }) => !intentToAdd);
  const absent = pathsOf([...entries, ...committed]).filter(isAbsent);
  const skipped = pathsOf(entries.filter(({ skipWorktree }) => skipWorktree));
  const isThere = (path: string) => hasReached(path) && engine.isInSync(context.pathOf(path));
  return {
    entries: [...entries, ...committed],
    blobs: entries.flatMap(({ path, mode, id }) => (staged.has(path) && mode !== MODES.submodule ? id : [])),
    intentToAdd: pathsOf(sent.filter(({ path, intentToAdd }) => intentToAdd && isThere(path))),
    skipWorktree: [...new Set([...skipped, ...absent, ...pathsOf(committed)])],
    assumeUnchanged: pathsOf(entries.filter(({ assumeUnchanged }) => assumeUnchanged)),
    absent,
    hidesChanges: skipped.some(hasReached),
  };
}
