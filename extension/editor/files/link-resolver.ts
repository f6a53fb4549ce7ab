import { posix } from 'node:path';
import { FileError, type FileProblem } from '../../sandbox/errors';
import type { Entry } from '../../sandbox/files';
import { isWorkspacePath, joinPath, nameOf, parentOf } from '../../sandbox/paths';

const MAX_LINKS = 16;

export interface Resolved {
  path: string;
  entry: Entry;
}

export function hasProblem(error: unknown, ...problems: FileProblem[]): boolean {
  return error instanceof FileError && problems.includes(error.problem);
}

/** The service passes through no link, so those that stay in the workspace are resolved here. */
export class LinkResolver {
  constructor(
    private readonly stat: (path: string) => Promise<Entry>,
    private readonly root: string,
  ) {}

  /** What a path leads to. A link out of the workspace, or in a circle, is `denied`. */
  async target(given: string, budget = { links: MAX_LINKS }): Promise<Resolved> {
    const { path, entry } = await this.itself(given, budget);
    if (entry.kind !== 'link') return { path, entry };
    const next = posix.relative(this.root, posix.resolve(this.root, parentOf(path), entry.target));
    if (budget.links-- === 0 || !isWorkspacePath(next)) throw new FileError('denied', given);
    return this.target(next, budget);
  }

  /** What is at a path, without following it if it is a link. */
  async itself(given: string, budget = { links: MAX_LINKS }): Promise<Resolved> {
    const look = async (path: string) => ({ path, entry: await this.stat(path) });
    return this.belowLinks(given, look, budget);
  }

  /** Tries again in the real folder if an ancestor turns out to be a link. Most paths cost one call. */
  async belowLinks<T>(
    path: string,
    operation: (path: string) => Promise<T>,
    budget = { links: MAX_LINKS },
  ): Promise<T> {
    try {
      return await operation(path);
    } catch (error) {
      if (!hasProblem(error, 'not-folder')) throw error;
      const real = await this.inRealFolder(path, budget);
      if (real === path) throw error;
      return operation(real);
    }
  }

  async inRealFolder(path: string, budget = { links: MAX_LINKS }): Promise<string> {
    const parent = parentOf(path);
    return parent === '' ? path : joinPath((await this.target(parent, budget)).path, nameOf(path));
  }
}
