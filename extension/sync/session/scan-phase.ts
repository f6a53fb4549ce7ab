// The first phase of a pass: choosing what to list, and listing it.
import { parentOf } from '../../sandbox/paths';
import type { Side, SyncHalt } from '../../sandbox/sync';
import { leftoversIn, sweep } from '../apply/sweep';
import type { RuleSources } from '../scan/rule-sources';
import { scan } from '../scan/scan';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import { SIDES } from '../state/entries';
import { hashPlaces, type Pass, type ReconcilerSetup } from './pass';
import type { Retries } from './retries';
import { isAnotherRoot, lacksAgreed, ReplacedRoot, rootIdentity, unhashedAgreed } from './roots';
import type { UnresolvedPaths } from './unresolved-paths';

interface ScanParts {
  setup: Pick<ReconcilerSetup, 'log' | 'limits' | 'shared'>;
  state: AgreedState;
  snapshots: Record<Side, ScanSnapshot>;
  sources: RuleSources;
  retries: Retries;
  unresolved: UnresolvedPaths;
  halt: SyncHalt | undefined;
}

/** Scans both sides, and makes sure that what was scanned are the folders that the agreed state speaks of. */
export async function scanPhase(pass: Pass, parts: ScanParts): Promise<void> {
  const { state, snapshots } = parts;
  const { files, trackers } = pass;
  const local = await rootIdentity(files.local);
  if (isAnotherRoot(state, 'local', local)) trackers.local.invalidate();
  const listsAll =
    trackers.sandbox.needsFullScan || trackers.sandbox.mustPoll || pass.everything.includes('sandbox');
  await scanSides(pass, parts);
  if ((await rootIdentity(files.local)) !== local) throw new ReplacedRoot();
  // Asking the sandbox costs a round trip. A new root there loses its watch, and changes every stamp.
  const mayBeNew = listsAll && snapshots.sandbox.touched.size > 0;
  const found = { local, sandbox: mayBeNew ? await rootIdentity(files.sandbox) : undefined };

  for (const side of SIDES.filter((one) => isAnotherRoot(state, one, found[one]))) {
    await hashPlaces(pass, snapshots, unhashedAgreed(state, snapshots[side]));
    if (!lacksAgreed(state, snapshots[side])) continue;
    if (side === 'sandbox') {
      // Its edits are held, and any deletion halts.
      state.rewind();
      state.halted = true;
    } else if (pass.answer === 'restore' && parts.halt?.reason === 'replaced-root') {
      state.forgetAll();
      for (const folder of snapshots.local.entries.folders()) pass.scopes.folders.add(folder);
    } else {
      throw new ReplacedRoot();
    }
  }
  for (const side of SIDES) {
    if (found[side] === undefined || found[side] === state.roots[side]) continue;
    state.roots[side] = found[side];
    state.touch();
  }
}

async function scanSides(pass: Pass, parts: ScanParts): Promise<void> {
  const { files, trackers, signal } = pass;
  const { state, snapshots, sources, retries, unresolved } = parts;
  const { log, limits, shared } = parts.setup;
  const startedAt = performance.now();
  const again = pass.retryNow || startedAt >= retries.dueAt;
  const mustSweep = SIDES.filter((side) => trackers[side].needsFullScan);
  const requestFor = (side: Side) => {
    // Without a watch, only a full listing shows that the deletions have stopped.
    const everything = pass.everything.includes(side) || (again && trackers[side].mustPoll);
    return trackers[side].nextScan(snapshots[side], everything, () => state.entries.folders());
  };
  const requests = { local: await requestFor('local'), sandbox: await requestFor('sandbox') };
  if (again) {
    pass.scannedAt = startedAt;
    const outstanding = unresolved.of(
      'waiting',
      'unsteady',
      'busy',
      'failed',
      ...(pass.retryNow ? (['held', 'conflict', 'halted', 'skipped'] as const) : []),
    );
    const folders = new Set(sources.unsettled().map(([folder]) => folder));
    for (const { path } of outstanding) {
      if (!pass.scopes.add(path)) folders.add(parentOf(path));
      else for (const side of SIDES) trackers[side].lookAgain(path, snapshots[side], requests[side]);
    }
    for (const folder of folders) {
      pass.scopes.folders.add(folder);
      for (const side of SIDES) if (snapshots[side].isLookedAt(folder)) requests[side].folders.add(folder);
    }
  }
  await scan({ files, snapshots, trackers, sources, maxFiles: limits.maxFiles, signal }, requests);
  if (pass.retryNow) sources.markedFolders.confirmAll();
  if (Object.values(snapshots).some(({ touched, touchedFiles }) => touched.size + touchedFiles.size > 0))
    state.touch();
  for (const side of mustSweep) {
    const leftovers = leftoversIn(snapshots[side]);
    if (leftovers.length > 0) await shared.inTurn(log, () => sweep(files[side], snapshots[side], leftovers));
  }
}
