// Brings both snapshots up to date, in as few calls as the shape of the tree allows.
import { explainProblem, SandpiperError } from '../../sandbox/errors';
import { isTrouble, type Files, type Trouble } from '../../sandbox/files';
import { listFolders, type Listings } from '../../sandbox/listing';
import { parentOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import { tooManyFiles } from '../policy/limits';
import { SIDES, type BlockReason } from '../state/entries';
import { shallowFirst } from '../state/path-table';
import type { ScanRequest, ChangeTracker } from './change-tracker';
import { readBlockReason } from './reading';
import type { RuleSources } from './rule-sources';
import { lookAtFiles, type SingleFiles } from './single-files';
import type { ScanSnapshot } from './snapshot';

export interface ScanSetup {
  files: Record<Side, Files>;
  snapshots: Record<Side, ScanSnapshot>;
  trackers: Record<Side, ChangeTracker>;
  sources: RuleSources;
  maxFiles: number;
  signal: AbortSignal;
}

interface Findings {
  singles: SingleFiles;
  listings: Listings;
}

export class MissingRoot extends Error {
  constructor(readonly side: Side) {
    super(`The ${side} root is missing.`);
  }
}

export async function listSide(
  files: Files,
  side: Side,
  folders: string[],
  maxFiles: number,
  signal?: AbortSignal,
): Promise<Listings> {
  if (folders.length === 0) return new Map();
  return listFolders(files.scan(folders), {
    maxEntries: maxFiles,
    tooMany: () => tooManyFiles(side, maxFiles),
    signal,
  });
}

function failRoot(side: Side, why: Trouble | BlockReason): never {
  if (isTrouble(why) && (why.problem === 'absent' || why.problem === 'not-folder'))
    throw new MissingRoot(side);
  const reason = isTrouble(why) ? explainProblem(why.problem) : why.reason;
  throw new SandpiperError('failed', `The ${side === 'local' ? 'local' : "sandbox's"} folder ${reason}.`);
}

export async function scan(setup: ScanSetup, requests: Record<Side, ScanRequest>): Promise<void> {
  const { files, snapshots, trackers, maxFiles, signal } = setup;
  const { ignoreFiles, repositories, markedFolders } = setup.sources;
  const startedAt = performance.now();

  async function list(side: Side, { folders, unwatched }: Omit<ScanRequest, 'files'>): Promise<Listings> {
    // The watch comes first, so that no change falls between the two.
    await trackers[side].watchFolders([...unwatched]);
    return listSide(files[side], side, [...folders], maxFiles, signal);
  }

  async function look(side: Side): Promise<Findings> {
    const singles = await lookAtFiles(files[side], snapshots[side], requests[side]);
    return { singles, listings: await list(side, requests[side]) };
  }

  async function rulesFor(listings: Listings): Promise<Map<string, BlockReason>> {
    await repositories.discover(listings, startedAt);
    for (let attempt = 1; ; attempt++) {
      const { changed, unknown } = await ignoreFiles.update(listings, startedAt);
      for (const folder of changed) {
        for (const side of SIDES) snapshots[side].reclassify(snapshots[side].entries.folders(folder));
      }
      // Other folders can be left for later, but the root would take the whole pass with it.
      if (unknown.get('')?.kind !== 'unsteady' || attempt === 5) return unknown;
      const again = await listSide(files.local, 'local', [''], maxFiles, signal);
      for (const [folder, entries] of again) listings.set(folder, entries);
    }
  }

  async function descend(side: Side, first: Findings): Promise<void> {
    const snapshot = snapshots[side];
    for (const [path, file] of first.singles) snapshot.takeFile(path, file);
    for (let { listings } = first; ;) {
      const unknownRules = side === 'local' ? await rulesFor(listings) : undefined;
      await markedFolders.update(side, files[side], listings, startedAt);
      for (const [folder, entries] of [...listings].sort(([a], [b]) => shallowFirst(a, b))) {
        if (!snapshot.shouldEnter(folder) || (folder !== '' && !snapshot.isListed(parentOf(folder))))
          continue;
        const blockReason = unknownRules?.get(folder);
        if (isTrouble(entries)) {
          if (folder === '') failRoot(side, entries);
          snapshot.markOpaque(folder, readBlockReason(entries.problem));
        } else if (blockReason) {
          if (folder === '') failRoot(side, blockReason);
          snapshot.markOpaque(folder, blockReason);
        } else {
          snapshot.take(folder, entries);
        }
      }
      if (snapshot.entries.size > maxFiles) throw tooManyFiles(side, maxFiles);
      const folders = new Set(
        [...snapshot.unlisted].filter((path) => snapshot.shouldEnter(path) && !snapshot.isListed(path)),
      );
      snapshot.unlisted.clear();
      if (folders.size === 0) break;
      listings = await list(side, { folders, unwatched: folders });
    }
    markedFolders.dropFinished(side);
  }

  // The sandbox lists meanwhile, but its answer is judged only once the local rules are known.
  const [sandbox, local] = await Promise.allSettled([
    look('sandbox'),
    repositories.refresh(files.local, startedAt).then(async () => descend('local', await look('local'))),
  ]);
  if (local.status === 'rejected') throw local.reason;
  if (sandbox.status === 'rejected') throw sandbox.reason;
  await descend('sandbox', sandbox.value);
  for (const source of [ignoreFiles, repositories])
    source.dropFolders(
      (folder) => snapshots.local.isListed(folder),
      (folder) => snapshots.sandbox.isListed(folder) || !snapshots.sandbox.shows(folder),
    );
}
