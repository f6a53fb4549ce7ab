// Reads the versions of a pending change for the user, and turns their choices into winners for the planner.
import { SandpiperError } from '../../sandbox/errors';
import { isTrouble, type Files } from '../../sandbox/files';
import { ancestorsOf, isWorkspacePath } from '../../sandbox/paths';
import type { Decision, PendingChange, Side } from '../../sandbox/sync';
import { printable } from '../../sandbox/text';
import { MAX_DIFF_BYTES } from '../policy/limits';
import { collect, hashing, openSeen, problemOf } from '../scan/reading';
import { SIDES, type Comparable, type SeenFile } from '../state/entries';
import { digestOf, halfOf, type UnresolvedPaths } from './unresolved-paths';

function changedSince(path: string): SandpiperError {
  return new SandpiperError(
    'refused',
    `"${printable(path)}" has changed since it was shown. Look at it again.`,
  );
}

export class Choice {
  /** Each chosen path, with the version that was shown and the sides that must still be as shown. */
  private readonly chosen = new Map<string, { version: string; sides: readonly Side[] }>();
  private started = false;

  constructor(
    private readonly keep: Side,
    decisions: Decision[],
    shown: PendingChange[],
  ) {
    const asked = new Map(decisions.map(({ path, version }) => [path, version]));
    const unmatched = new Set(asked.keys());
    for (const change of shown) {
      // A version names one change, so it brings in no other content, such as a file added to a folder since.
      const covers = (path: string) =>
        path === change.path ||
        asked.get(path) === undefined ||
        keep === 'local' ||
        change.effect === 'delete';
      const matches = [change.path, ...ancestorsOf(change.path), ''].filter(
        (path) => asked.has(path) && covers(path),
      );
      if (matches.length === 0) continue;
      for (const path of matches) unmatched.delete(path);
      const version = asked.get(change.path);
      // Even without a version, nothing reaches this computer but what was listed.
      const sides = version !== undefined ? SIDES : keep === 'sandbox' ? [keep] : [];
      this.chosen.set(change.path, { version: version ?? change.version, sides });
    }
    unmatched.delete('');
    for (const path of unmatched) {
      throw new SandpiperError('not-found', `No change is waiting at "${printable(path)}".`);
    }
  }

  get paths(): string[] {
    return [...this.chosen.keys()];
  }

  /** Throws if a chosen change is no longer what was shown. */
  winners(unresolved: UnresolvedPaths): Map<string, Side> {
    const winners = new Map<string, Side>();
    const aboveChosen = new Set<string>();
    const aboveOthers = new Set<string>();
    for (const { path, version } of unresolved.pending) {
      const shown = this.chosen.get(path);
      for (const folder of ancestorsOf(path)) (shown ? aboveChosen : aboveOthers).add(folder);
      if (!shown) continue;
      // Once we are under way, it may be we who changed the losing side.
      const sides = shown.sides.filter((side) => !this.started || side === this.keep);
      if (sides.some((side) => halfOf(version, side) !== halfOf(shown.version, side)))
        throw changedSince(path);
      winners.set(path, this.keep);
    }
    for (const { path, implied } of unresolved.of('held')) {
      if (implied && aboveChosen.has(path) && !aboveOthers.has(path)) winners.set(path, this.keep);
    }
    this.started = true;
    return winners;
  }

  /** Why a chosen change is still outstanding, if one is. */
  obstacle(unresolved: UnresolvedPaths): { passing: boolean; error: SandpiperError } | undefined {
    const kinds = ['held', 'conflict', 'failed', 'busy', 'skipped', 'waiting', 'unsteady'] as const;
    const left = unresolved.of(...kinds).find(({ path, implied }) => this.chosen.has(path) && !implied);
    if (!left) return undefined;
    const message = `"${printable(left.path)}" could not be settled: ${left.reason}.`;
    return {
      passing: left.kind === 'waiting' || left.kind === 'unsteady',
      error: new SandpiperError('refused', message),
    };
  }
}

/** The bytes of one side of a pending change, if that side still has them. */
export async function readVersion(
  files: Files,
  path: string,
  side: Side,
  version: string,
  maxBytes = MAX_DIFF_BYTES,
): Promise<Uint8Array> {
  if (!isWorkspacePath(path))
    throw new SandpiperError('usage', `"${printable(path)}" is not a path in the folder.`);
  const [entry] = await files.stat([path]);
  let seen: Comparable | undefined;
  let bytes: Uint8Array = new Uint8Array();
  if (!entry || isTrouble(entry)) {
    if (entry?.problem !== 'absent' && entry?.problem !== 'not-folder') throw changedSince(path);
  } else if (entry.kind === 'file') {
    if (entry.size > maxBytes) {
      throw new SandpiperError(
        'refused',
        `"${printable(path)}" is larger than ${maxBytes / 2 ** 20} MiB, too large to show. Export it instead.`,
      );
    }
    const file: SeenFile = (seen = { ...entry });
    for await (const [item, opened] of openSeen(files, [{ path, file }])) {
      const problem = await problemOf(
        opened,
        async (content) => void (bytes = await collect(hashing(item, content))),
      );
      if (problem) throw changedSince(path);
    }
  } else if (entry.kind === 'link' || entry.kind === 'folder') {
    seen = entry;
    if (entry.kind === 'link') bytes = new TextEncoder().encode(entry.target);
  } else {
    throw changedSince(path);
  }
  if (digestOf(seen) !== halfOf(version, side)) throw changedSince(path);
  return bytes;
}
