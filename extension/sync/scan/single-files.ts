// Looks at single files of a large folder, so that a save there does not cost a listing of all the others.
import { isTrouble, type Entry, type FileEntry, type Files, type Trouble } from '../../sandbox/files';
import { nameOf, parentOf } from '../../sandbox/paths';
import { databaseOf, hasDatabaseSize, SIDE_SUFFIXES } from '../databases/side-files';
import { isMarkerName } from '../policy/markers';
import { IGNORE_FILES, isGitName } from '../policy/names';
import { isFile } from '../state/entries';
import type { ScanRequest } from './change-tracker';
import type { ScanSnapshot } from './snapshot';

/** Undefined for one that is not there. */
export type SingleFiles = Map<string, FileEntry | undefined>;

function isAbsent(answer: Entry | Trouble | undefined): boolean {
  return answer !== undefined && isTrouble(answer) && answer.problem === 'absent';
}

/** Such a file changes what the others in its folder are taken for. */
function affectsOthers(name: string): boolean {
  return (
    IGNORE_FILES.some((one) => one === name) ||
    isMarkerName(name) ||
    isGitName(name) ||
    databaseOf(name) !== undefined
  );
}

/** Returns what was found of `request.files`. Where only a listing can tell, it adds to `request.folders`. */
export async function lookAtFiles(
  files: Files,
  snapshot: ScanSnapshot,
  request: ScanRequest,
): Promise<SingleFiles> {
  const found: SingleFiles = new Map();
  const list = (path: string) => request.folders.add(parentOf(path));
  for (const path of request.files) if (affectsOthers(nameOf(path))) list(path);
  const paths = [...request.files].filter((path) => !request.folders.has(parentOf(path)));
  if (paths.length === 0) return found;

  const sideFiles: string[] = [];
  const answers = await files.stat(paths);
  for (const [index, path] of paths.entries()) {
    const [before, answer] = [snapshot.entries.get(path), answers[index]];
    const now = isFile(answer) ? answer : undefined;
    const isPlain = (now || isAbsent(answer)) && (!before || before.kind === 'file');
    // A disk that folds names finds a file under any spelling, so only a listing can add or remove one that travels.
    if (!isPlain || (!before !== !now && !snapshot.ignoresFile(path))) list(path);
    found.set(path, now);
    if ([before, now].some((file) => file?.kind === 'file' && hasDatabaseSize(file)))
      sideFiles.push(...SIDE_SUFFIXES.map((suffix) => path + suffix));
  }
  const sides = sideFiles.length > 0 ? await files.stat(sideFiles) : [];
  for (const [index, path] of sideFiles.entries()) if (!isAbsent(sides[index])) list(path);
  for (const path of found.keys()) if (request.folders.has(parentOf(path))) found.delete(path);
  return found;
}
