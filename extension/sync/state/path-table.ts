import { joinPath, nameOf, parentOf } from '../../sandbox/paths';

/** Values by workspace path, grouped by folder so that one folder costs only what it holds. */
export class PathTable<T> {
  private readonly listings = new Map<string, Map<string, T>>();
  private count = 0;

  get size(): number {
    return this.count;
  }

  get(path: string): T | undefined {
    return this.listings.get(parentOf(path))?.get(nameOf(path));
  }

  set(path: string, value: T): void {
    const listing = this.listings.get(parentOf(path)) ?? this.setChildren(parentOf(path), new Map());
    this.count -= listing.size;
    listing.set(nameOf(path), value);
    this.count += listing.size;
  }

  /** Undefined for a folder that was never listed, which is not the same as an empty one. */
  children(folder: string): ReadonlyMap<string, T> | undefined {
    return this.listings.get(folder);
  }

  setChildren(folder: string, listing: Map<string, T>): Map<string, T> {
    this.count += listing.size - (this.listings.get(folder)?.size ?? 0);
    this.listings.set(folder, listing);
    return listing;
  }

  delete(path: string): void {
    this.deleteBelow(path);
    if (this.listings.get(parentOf(path))?.delete(nameOf(path))) this.count--;
  }

  deleteBelow(folder: string): void {
    for (const below of this.folders(folder)) {
      this.count -= this.listings.get(below)?.size ?? 0;
      this.listings.delete(below);
    }
  }

  /** The listed folders at and below this one, parents first. */
  folders(top = ''): string[] {
    if (top === '') return [...this.listings.keys()].sort(shallowFirst);
    const found = this.listings.has(top) ? [top] : [];
    for (const folder of found) {
      for (const name of this.listings.get(folder)?.keys() ?? []) {
        const path = joinPath(folder, name);
        if (this.listings.has(path)) found.push(path);
      }
    }
    return found;
  }

  *below(top = ''): Iterable<[string, T]> {
    for (const folder of this.folders(top)) {
      for (const [name, value] of this.listings.get(folder) ?? []) yield [joinPath(folder, name), value];
    }
  }
}

/** An order in which every folder comes before what it holds. */
export function shallowFirst(a: string, b: string): number {
  return a.length - b.length;
}

export function depthOf(path: string): number {
  return path === '' ? 0 : path.split('/').length;
}
