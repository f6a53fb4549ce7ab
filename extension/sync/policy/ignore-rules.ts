// Which paths travel. The local side's rules judge both sides.
import ignore, { type Ignore } from 'ignore';
import { ancestorsOf, joinPath, parentOf, TEMPORARY_PREFIX } from '../../sandbox/paths';
import type { Exclusion } from '../state/entries';
import { depthOf } from '../state/path-table';
import { isEditorScratch, isGitName, isSecretName } from './names';

/** Installed packages and tools' caches, which each side makes for itself. */
const IGNORED_BY_DEFAULT = [
  ...['node_modules', '.venv', '.tox', '.nox'],
  ...['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache'],
];

export type Classifier = (name: string, isFolder: boolean) => Exclusion | undefined;

function matcher(...rules: (string | Ignore)[]): Ignore {
  // As git sets core.ignoreCase on these systems' usual disks.
  const ignoreCase = process.platform === 'darwin' || process.platform === 'win32';
  return ignore({ ignoreCase, allowRelativePaths: true }).add(rules);
}

/** Respells an ignore file's patterns from the root, so that one list can hold those of every level. */
function rootedPatterns(folder: string, text: string): string[] {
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

/** Patterns that pick paths out of ignored folders, and so must know which of those to enter. */
class Selection {
  readonly rules: Ignore;
  private readonly anchored: string[][];
  private readonly floating: boolean;

  constructor(patterns: readonly string[]) {
    const cleaned = patterns.map((pattern) => pattern.replace(/^\.\//, '/'));
    this.rules = matcher(...cleaned);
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
      return matcher(`/${way.join('/')}/`).ignores(`${folder}/`);
    });
  }

  mayMatchAnywhere(): boolean {
    return this.floating;
  }
}

export class IgnoreRules {
  private readonly files = new Map<string, { text: string; rules: Ignore }>();
  private readonly defaults = matcher(...IGNORED_BY_DEFAULT);
  private readonly included: Selection | undefined;
  private kept: Selection | undefined;
  /** The files that git tracks, and the folders above them. */
  private tracked = new Set<string>();

  constructor(include: readonly string[] = []) {
    this.included = include.length > 0 ? new Selection(include) : undefined;
  }

  /** The text of every ignore file in force, by its path. */
  texts(): [string, string][] {
    return [...this.files].map(([path, { text }]) => [path, text]);
  }

  textOf(path: string): string {
    return this.files.get(path)?.text ?? '';
  }

  setText(path: string, text: string): void {
    if (text === '') this.files.delete(path);
    else this.files.set(path, { text, rules: matcher().add(rootedPatterns(parentOf(path), text)) });
  }

  /** Returns the paths that became tracked or ceased to be. */
  setTracked(files: readonly string[]): string[] {
    const before = this.tracked;
    const now = new Set<string>();
    for (const file of files) {
      for (let path = file; path !== '' && !now.has(path); path = parentOf(path)) now.add(path);
    }
    this.tracked = now;
    return [...now].filter((path) => !before.delete(path)).concat([...before]);
  }

  setKept(patterns: readonly string[]): void {
    this.kept = patterns.length > 0 ? new Selection(patterns) : undefined;
  }

  /** For the children of one folder. A matcher remembers every path it sees, so these are made to be dropped. */
  classifierFor(folder: string): Classifier {
    const levels = folder === '' ? [''] : ['', ...ancestorsOf(folder).reverse(), folder];
    const rulesOf = (name: string) =>
      levels.flatMap((level) => this.files.get(joinPath(level, name))?.rules ?? []);
    const ownRules = rulesOf('.sandpiperignore');
    const own = ownRules.length > 0 ? matcher(...ownRules) : undefined;
    const all = matcher(this.defaults, ...rulesOf('.gitignore'), ...ownRules);
    const included = this.included && matcher(this.included.rules);
    const amongSecrets = folder.split('/').some(isSecretName);

    return (name, isFolder) => {
      if (name.startsWith(TEMPORARY_PREFIX)) return 'temporary';
      if (isGitName(name)) return 'git';
      const path = joinPath(folder, name);
      const spelled = isFolder ? `${path}/` : path;
      if (included?.ignores(spelled) || (isFolder && this.included?.leadsThrough(path))) return undefined;
      if (amongSecrets || isSecretName(name)) return 'secret';
      if (!isFolder && isEditorScratch(name)) return 'ignored';
      const ignored = own?.ignores(spelled) || (!this.tracked.has(path) && all.ignores(spelled));
      if (!ignored) return undefined;
      return this.isKept(path, isFolder) ? 'kept' : 'ignored';
    };
  }

  private isKept(path: string, isFolder: boolean): boolean {
    const { kept } = this;
    if (!kept) return false;
    if (kept.rules.ignores(isFolder ? `${path}/` : path)) return true;
    if (!isFolder) return false;
    // `dist` means the project's own output, and not that of every dependency.
    const isDependency = path.split('/').some((name) => IGNORED_BY_DEFAULT.includes(name));
    return kept.leadsThrough(path) || (kept.mayMatchAnywhere() && !isDependency);
  }
}
