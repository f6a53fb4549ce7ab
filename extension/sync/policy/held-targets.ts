// What held names lead to, through links and through git's configuration. It is held like the names themselves.
import type { FolderContext, Lead, Origin } from '../../sandbox/folder-context';
import { ancestorsOf, joinPath, nameOf, parentOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import { printable } from '../../sandbox/text';
import { isExcluded, SIDES, type Seen } from '../state/entries';
import type { PathTable } from '../state/path-table';
import { isHostConfiguration, isPackageFolder } from './host-configuration';
import { fold, isGitName } from './names';

export interface SideView {
  entries: PathTable<Seen>;
  /** Every link, and every folder with a held name. */
  signposts(): string[];
}

/** Links between installed packages lead to a monorepo's own, which are ordinary source. */
function isOpaque(name: string): boolean {
  return isPackageFolder(name) || isGitName(name);
}

function foldPath(path: string): string {
  return path.split('/').map(fold).join('/');
}

/** Looks at the disk when it is first asked, so it is good for one plan. */
export class HeldTargets {
  private found: Record<Lead['role'], Map<string, string>> | undefined;

  constructor(
    private readonly context: FolderContext,
    private readonly sides: Record<Side, SideView>,
    private readonly gitOrigins: () => Origin[],
  ) {}

  holdReason(path: string): string | undefined {
    const name = this.nameLeadingTo(path);
    return (
      name && `Programs on this computer may act on it by themselves, since ${printable(name)} leads to it`
    );
  }

  private nameLeadingTo(path: string): string | undefined {
    const { tree, file, way } = this.found ?? this.find();
    const key = foldPath(path);
    const kinds = SIDES.map((side) => this.sides[side].entries.get(path)?.kind);
    const name =
      (kinds.includes('link') ? way.get(key) : undefined) ??
      (kinds.includes('file') || kinds.includes('link') ? file.get(key) : undefined);
    return name ?? [key, ...ancestorsOf(key), ''].map((at) => tree.get(at)).find(Boolean);
  }

  private find(): Record<Lead['role'], Map<string, string>> {
    const found = (this.found = { tree: new Map(), file: new Map(), way: new Map() });
    const isHeld = (path: string) => isHostConfiguration(nameOf(path));
    const named = [...this.context.entriesAbove(), ...this.sides.local.signposts()].filter(isHeld);
    let origins = [...named.map((path) => ({ name: path, location: path })), ...this.gitOrigins()];
    // The sandbox's links count before they are accepted, or their targets could come first.
    const links = new Set(SIDES.flatMap((side) => this.linksOf(side)));
    do {
      for (const { name, path, role } of this.context.follow(origins, isOpaque)) {
        if (!found[role].has(foldPath(path))) found[role].set(foldPath(path), name);
      }
      origins = [];
      for (const link of links) {
        const { path, location } = link;
        const name = path.split('/').some(isHostConfiguration) ? path : this.nameLeadingTo(path);
        if (name && links.delete(link)) origins.push({ name, location });
      }
    } while (origins.length > 0);
    return found;
  }

  private linksOf(side: Side): { path: string; location: string }[] {
    const { entries } = this.sides[side];
    return this.sides[side].signposts().flatMap((path) => {
      const link = entries.get(path);
      if (link?.kind !== 'link' || parentOf(path).split('/').some(isOpaque)) return [];
      if (side === 'local') return { path, location: path };
      const mayTravel = !isExcluded(link) && staysInside(path, link.target);
      return mayTravel ? { path, location: joinPath(parentOf(path), link.target) } : [];
    });
  }
}

function staysInside(path: string, target: string): boolean {
  const climbs = target.split('/').filter((name) => name === '..').length;
  return !/^\/|[\\:]/.test(target) && climbs <= ancestorsOf(path).length;
}
