// Works out all that a copy would do, before anything is written.
import { explainProblem } from '../../../sandbox/errors';
import { isTrouble, type Entry, type FileEntry, type Trouble } from '../../../sandbox/files';
import { joinPath, parentOf } from '../../../sandbox/paths';
import type { Side, SkippedPath } from '../../../sandbox/sync';
import { mayBeDatabase, SIDE_SUFFIXES } from '../../../sync/databases/side-files';
import { inertPath } from '../../../sync/export';
import { DEFAULT_LIMITS, tooManyFiles } from '../../../sync/policy/limits';
import { Protection } from '../../../sync/policy/protection';
import { listSide } from '../../../sync/scan/scan';
import type { Seen } from '../../../sync/state/entries';
import { depthOf, PathTable } from '../../../sync/state/path-table';
import type { Place } from './ends';

export interface Route {
  /** Where it comes from. Nothing from a sandbox is trusted. */
  side: Side;
  source: Place & { entry: Entry };
  target: Place;
}

/** Paths are the source's, but for `replaces` and `risky`, which are the target's. */
export interface Plan {
  /** Those that the target lacks, each after its parent. */
  folders: Map<string, { private?: boolean }>;
  files: Map<string, FileEntry>;
  links: Map<string, string>;
  /** What has to go, though nothing is copied in its place. */
  stale: string[];
  replaces: Set<string>;
  risky: string[];
  skipped: SkippedPath[];
  failed: SkippedPath[];
}

/** A database's side files go with it, also when it is the one file that was named. */
export function targetPathOf({ side, source, target }: Route, path: string): string {
  const rest = path.slice(source.path.length);
  if (source.entry.kind === 'file') return target.path + rest;
  const below = rest.replace(/^\//, '');
  return below === '' ? target.path : joinPath(target.path, side === 'sandbox' ? inertPath(below) : below);
}

export async function planCopy(route: Route, signal: AbortSignal): Promise<Plan> {
  const { side, source, target } = route;
  const plan: Plan = {
    ...{ folders: new Map(), files: new Map(), links: new Map(), replaces: new Set() },
    ...{ stale: [], risky: [], skipped: [], failed: [] },
  };
  const skip = (path: string, reason: string) => void plan.skipped.push({ path, side, reason });
  const fail = (path: string, reason: string) => void plan.failed.push({ path, side, reason });
  const { maxFiles, maxDepth } = DEFAULT_LIMITS;
  const below = (path: string) => path.slice(source.path.length).replace(/^\//, '');
  const found = new PathTable<Seen>();
  const existingLinks = new Map<string, string>();

  let level: [string, Entry][] = [[source.path, source.entry]];
  for (let seen = 0; level.length > 0;) {
    if ((seen += level.length) > maxFiles) throw tooManyFiles(side, maxFiles);
    const mayExist = level
      .map(([path]) => path)
      .filter((path) => path === source.path || !plan.folders.has(parentOf(path)));
    const existing = await statAll(
      target,
      mayExist.map((path) => targetPathOf(route, path)),
    );
    const folders = [];
    for (const [path, entry] of level) {
      const there = existing.get(targetPathOf(route, path));
      if (entry.kind === 'special') skip(path, 'is a socket, a device or a pipe, which holds nothing');
      else if (entry.kind === 'unreadable') fail(path, 'is not a file that can be read');
      else if (depthOf(below(path)) > maxDepth) fail(path, 'lies too deep');
      else if (there && isTrouble(there))
        fail(path, `cannot be copied, since its place ${explainProblem(there.problem)}`);
      else if (there && there.kind !== entry.kind)
        fail(path, `is a ${entry.kind}, and the destination has ${nounFor(there)} of that name`);
      else {
        if (path !== source.path) found.set(below(path), entry);
        if (entry.kind === 'folder') folders.push(path);
        if (entry.kind === 'folder' && !there) plan.folders.set(path, entry);
        if (entry.kind === 'file') plan.files.set(path, entry);
        if (entry.kind === 'file' && there) plan.replaces.add(targetPathOf(route, path));
        if (entry.kind === 'link' && (there?.kind !== 'link' || there.target !== entry.target))
          plan.links.set(path, entry.target);
        if (there?.kind === 'link') existingLinks.set(path, there.target);
      }
    }
    level = [];
    for (const [folder, entries] of await listSide(source.files, side, folders, maxFiles, signal)) {
      if (isTrouble(entries)) fail(folder, explainProblem(entries.problem));
      else for (const entry of entries) level.push([joinPath(folder, entry.name), entry]);
    }
  }

  if (side === 'sandbox') {
    const protection = new Protection({ local: new PathTable(), sandbox: found });
    const merges = source.entry.kind === 'folder' && !plan.folders.has(source.path);
    for (const [path, to] of plan.links) {
      // There, it could lead through the user's own links, or turn one of them elsewhere.
      const refusal = merges
        ? 'is a link, which is copied only into a new folder'
        : protection.linkRefusal(below(path), to, side);
      if (refusal && plan.links.delete(path)) skip(path, refusal);
    }
    for (const path of merges ? plan.files.keys() : []) {
      const acts = /(^|\/)\./.test(below(path)) || protection.holdReason(below(path)) !== undefined;
      if (acts && !plan.replaces.has(targetPathOf(route, path))) plan.risky.push(targetPathOf(route, path));
    }
  }
  for (const path of plan.links.keys())
    if (existingLinks.has(path)) plan.replaces.add(targetPathOf(route, path));
  await findStaleSideFiles(route, plan);
  return plan;
}

/** The log of a database that is replaced would be applied to the new one, and damage it. */
async function findStaleSideFiles(route: Route, plan: Plan): Promise<void> {
  const databases = [...plan.files]
    .filter(([, entry]) => mayBeDatabase(entry) && entry.size > 0)
    .map(([path]) => targetPathOf(route, path))
    .filter((path) => plan.replaces.has(path));
  const sideFiles = databases.flatMap((path) => SIDE_SUFFIXES.map((suffix) => path + suffix));
  for (const [path, entry] of await statAll(route.target, sideFiles)) {
    if (isTrouble(entry) || entry.kind !== 'file' || plan.replaces.has(path)) continue;
    plan.replaces.add(path);
    plan.stale.push(path);
  }
}

/** Leaves out what is absent. */
async function statAll({ files }: Place, paths: string[]): Promise<Map<string, Entry | Trouble>> {
  const answers = paths.length > 0 ? await files.stat(paths) : [];
  return new Map(
    answers.flatMap((answer, index) =>
      isTrouble(answer) && answer.problem === 'absent' ? [] : [[paths[index] ?? '', answer]],
    ),
  );
}

function nounFor({ kind }: Entry): string {
  return kind === 'special' || kind === 'unreadable' ? 'something else' : `a ${kind}`;
}
