// What a pass has to plan: whole folders, and single files.
import { parentOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import type { ScanSnapshot } from '../scan/snapshot';
import { SIDES } from '../state/entries';
import type { UnresolvedPaths } from './unresolved-paths';

export class Scopes {
  readonly folders = new Set<string>();
  private readonly files = new Set<string>();

  constructor(private readonly snapshots: Record<Side, ScanSnapshot>) {}

  /** Adds the path alone if both sides have a file there, and says so. Otherwise it adds its folder. */
  add(path: string): boolean {
    const isEdit = SIDES.every((side) => this.snapshots[side].entries.get(path)?.kind === 'file');
    if (isEdit) this.files.add(path);
    else this.folders.add(parentOf(path));
    return isEdit;
  }

  /** Takes over what has changed in the snapshots. */
  collect(): void {
    for (const { touched, touchedFiles } of Object.values(this.snapshots)) {
      for (const folder of touched) this.folders.add(folder);
      for (const path of touchedFiles) this.files.add(path);
      touched.clear();
      touchedFiles.clear();
    }
  }

  /**
   * The folders to plan, and for some the only children that need it. Those include all that is unresolved there,
   * so the plan is that of the whole folder.
   */
  toPlan(unresolved: UnresolvedPaths): { folders: Set<string>; only: Map<string, Set<string>> } {
    const folders = new Set([...this.folders].map((folder) => unresolved.scopeOf(folder)));
    const only = new Map<string, Set<string>>();
    for (const path of this.files) {
      const scope = unresolved.scopeOf(parentOf(path));
      if (!folders.has(scope)) only.set(scope, new Set(unresolved.within(scope).map(childOf(scope))));
      folders.add(scope);
      only.get(scope)?.add(childOf(scope)(path));
    }
    return { folders, only };
  }
}

/** Gives the name of the folder's child that a path is, or lies in. */
function childOf(folder: string): (path: string) => string {
  return (path) => path.slice(folder === '' ? 0 : folder.length + 1).split('/', 1)[0] ?? '';
}
