// Patterns in the syntax of .gitignore.
import ignore, { type Ignore } from 'ignore';
import { joinPath } from '../../sandbox/paths';
import type { Repository } from '../../sandbox/folder-context';
import { depthOf } from '../state/path-table';

/** As git sets core.ignoreCase on these systems' usual disks. */
export const USUALLY_IGNORES_CASE = process.platform === 'darwin' || process.platform === 'win32';

/** A name that only a pattern for everything matches. */
export const ANY_NAME = '\u{10fffd}'.repeat(9);

/** A matcher that is passed in keeps its own way with case. */
export function matcher(rules: readonly (string | Ignore)[], ignoreCase = USUALLY_IGNORES_CASE): Ignore {
  return ignore({ ignoreCase, allowRelativePaths: true }).add(rules);
}

/** Respells an ignore file's patterns from the top, so that one list can hold those of every level. */
export function rootedPatterns(folder: string, text: string): string[] {
  const lines = text.split(/\r?\n/).filter((line) => !line.startsWith('#') && !/^!?\/? *\r?$/.test(line));
  if (folder === '') return lines;
  const prefix = folder.replace(/[\\*?[]/g, '\\$&');
  return lines.map((line) => {
    const negation = line.startsWith('!') ? '!' : '';
    const pattern = line.slice(negation.length);
    const anchored = pattern.trimEnd().slice(0, -1).includes('/');
    return `${negation}/${prefix}/${anchored ? pattern.replace(/^\//, '') : `**/${pattern}`}`;
  });
}

/**
 * A repository's rules from outside the folder, with its top at `top`. Those that ignore the folder
 * as a whole are left out, since whoever syncs a project in an ignored `build/` means it to travel.
 */
export function outerPatterns({ excludes, prefix, tracked, ignoreCase }: Repository, top: string): string[] {
  const patterns = excludes.flatMap(({ base, text }) =>
    rootedPatterns(base === '' ? top : joinPath(top, base), text),
  );
  if (prefix === '') return patterns;
  const all = matcher(patterns, ignoreCase);
  const anything = joinPath(prefix, ANY_NAME);
  // Where git tracks something, `*` with exceptions is a choice among the folder's files.
  if (!all.ignores(`${prefix}/`) && (tracked.length > 0 || !all.ignores(anything))) return patterns;
  return patterns.filter((pattern) => !matcher([pattern], ignoreCase).ignores(anything));
}

/** Patterns that pick paths out of ignored folders, and so must know which of those to enter. */
export class Selection {
  readonly rules: Ignore;
  private readonly anchored: string[][];
  private readonly floating: boolean;

  constructor(patterns: readonly string[]) {
    const cleaned = patterns.map((pattern) => pattern.replace(/^\.\//, '/'));
    this.rules = matcher(cleaned);
    const positive = cleaned.filter((pattern) => !pattern.startsWith('!'));
    const isAnchored = (pattern: string) => pattern.slice(0, -1).includes('/') && !pattern.startsWith('**/');
    this.anchored = positive.filter(isAnchored).map((pattern) => pattern.split('/').filter(Boolean));
    this.floating = !positive.every(isAnchored);
  }

  /** Whether a pattern spells out the way through this folder. */
  leadsThrough(folder: string): boolean {
    const depth = depthOf(folder);
    return this.anchored.some((names) => {
      const open = names.indexOf('**');
      if (open < 0 && names.length <= depth) return false;
      const way = names.slice(0, open < 0 ? depth : Math.min(open, depth));
      return matcher([`/${way.join('/')}/`]).ignores(`${folder}/`);
    });
  }

  mayMatchAnywhere(): boolean {
    return this.floating;
  }
}
