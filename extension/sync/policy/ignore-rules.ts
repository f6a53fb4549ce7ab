// Which paths travel. The local side's rules judge both sides.
import type { Ignore } from 'ignore';
import type { Repository } from '../../sandbox/folder-context';
import { ancestorsOf, joinPath, parentOf, TEMPORARY_PREFIX } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import type { Exclusion } from '../state/entries';
import { isMarkerName, UNMARKED_NAMES, type Mark } from './markers';
import { isEditorScratch, isGitName, isSecretName } from './names';
import {
  ANY_NAME,
  matcher,
  outerPatterns,
  rootedPatterns,
  Selection,
  USUALLY_IGNORES_CASE,
} from './patterns';

export type Classifier = (name: string, isFolder: boolean) => Exclusion | undefined;

interface RepositoryRules {
  repository: Repository;
  outer: Ignore;
  /** The files that git tracks, and the folders above them, as `keyOf` spells them. */
  tracked: Set<string>;
  executable: Set<string>;
}

/** The root, and each folder down to this one. */
function levelsTo(folder: string): string[] {
  return folder === '' ? [''] : ['', ...ancestorsOf(folder).reverse(), folder];
}

function keyOf(path: string, { ignoreCase }: Repository): string {
  return ignoreCase ? path.toLowerCase() : path;
}

export class IgnoreRules {
  /** The folders that belong to their side, by the side whose marker says so. */
  readonly marks: Record<Side, Map<string, Mark>> = { local: new Map(), sandbox: new Map() };
  private readonly files = new Map<string, { text: string; rules?: Ignore }>();
  /** By the folder where each starts. That of the root may start above it. */
  private readonly repositories = new Map<string, RepositoryRules>();
  private defaults: Ignore | undefined;
  private readonly included: Selection | undefined;
  private kept: Selection | undefined;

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
    else this.files.set(path, { text });
  }

  repositoryAt(folder: string): Repository | undefined {
    return this.repositories.get(folder)?.repository;
  }

  /** Returns a test for the folders whose children must be judged again. */
  setRepository(folder: string, repository: Repository | undefined): (folder: string) => boolean {
    const before = this.repositories.get(folder);
    const rulesOf = (of?: Repository) =>
      JSON.stringify(of && [of.prefix, of.ignoreCase, of.excludes, of.tracked.length > 0]);
    const isAlike = rulesOf(before?.repository) === rulesOf(repository);
    const tracked = new Set<string>();
    if (repository) {
      for (const file of repository.tracked) {
        let path = keyOf(joinPath(folder, file), repository);
        for (; path !== '' && !tracked.has(path); path = parentOf(path)) tracked.add(path);
      }
      this.repositories.set(folder, {
        repository,
        tracked,
        executable: new Set(repository.executable.map((file) => keyOf(joinPath(folder, file), repository))),
        outer: isAlike && before ? before.outer : this.outerRules(folder, repository),
      });
    } else {
      this.repositories.delete(folder);
    }
    if (isAlike && before) {
      const added = [...tracked].filter((path) => !before.tracked.delete(path));
      const changed = new Set([...added, ...before.tracked].map(parentOf));
      return (at) => changed.has(keyOf(at, before.repository));
    }
    // Every pattern is spelled from the top of the root's repository.
    this.defaults = undefined;
    for (const file of this.files.values()) file.rules = undefined;
    if (folder === '')
      for (const [at, nested] of this.repositories) nested.outer = this.outerRules(at, nested.repository);
    return () => true;
  }

  setKept(patterns: readonly string[]): void {
    this.kept = patterns.length > 0 ? new Selection(patterns) : undefined;
  }

  isTracked(path: string): boolean {
    const owner = this.repositories.get(this.ownerOf(parentOf(path)));
    return owner?.tracked.has(keyOf(path, owner.repository)) ?? false;
  }

  /** Undefined if git does not track it. */
  executableInGit(path: string): boolean | undefined {
    const owner = this.repositories.get(this.ownerOf(parentOf(path)));
    return owner && this.isTracked(path) ? owner.executable.has(keyOf(path, owner.repository)) : undefined;
  }

  /** Whether the user has asked for this folder or for something in it, so that its marker is no surprise. */
  isAskedFor(folder: string): boolean {
    return (
      this.isIncluded(folder, true) || this.isExcepted(this.rulesIn(parentOf(folder), 'local').all, folder)
    );
  }

  isWantedBack(folder: string): boolean {
    return this.isKept(folder, true, undefined);
  }

  /** For the children of one folder. A matcher remembers every path it sees, so these are made to be dropped. */
  classifierFor(folder: string, side: Side): Classifier {
    const { own, all } = this.rulesIn(folder, side);
    const included = this.included && matcher([this.included.rules]);
    const amongSecrets = folder.split('/').some(isSecretName);
    const markAround = levelsTo(folder)
      .map((level) => this.markOn(level, side, all))
      .findLast(Boolean);

    return (name, isFolder) => {
      if (name.startsWith(TEMPORARY_PREFIX)) return 'temporary';
      if (isGitName(name)) return 'git';
      const path = joinPath(folder, name);
      if (this.isIncluded(path, isFolder, included)) return undefined;
      if (amongSecrets || isSecretName(name)) return 'secret';
      if (!isFolder && isEditorScratch(name)) return 'ignored';
      const spelled = this.fromTop(isFolder ? `${path}/` : path);
      const mark = (isFolder ? this.markOn(path, side, all) : undefined) ?? markAround;
      const ignored = own?.ignores(spelled) || (!this.isTracked(path) && (mark || all.ignores(spelled)));
      if (!ignored) return undefined;
      // What is fetched from a cache must not turn the local folder into one.
      const isMarker = markAround && isMarkerName(name);
      return !isMarker && this.isKept(path, isFolder, mark) ? 'kept' : 'ignored';
    };
  }

  private fromTop(path: string): string {
    const prefix = this.repositoryAt('')?.prefix ?? '';
    return path === '' ? prefix : joinPath(prefix, path);
  }

  /** Where the repository starts whose rules judge this folder's children. */
  private ownerOf(folder: string): string {
    let owner = folder;
    while (owner !== '' && !this.repositories.has(owner)) owner = parentOf(owner);
    return owner;
  }

  private outerRules(folder: string, repository: Repository): Ignore {
    return matcher(
      outerPatterns(repository, folder === '' ? '' : this.fromTop(folder)),
      repository.ignoreCase,
    );
  }

  /** `own` has only what `.sandpiperignore` files say, which holds for tracked files too. */
  private rulesIn(folder: string, side: Side): { own: Ignore | undefined; all: Ignore } {
    const levels = levelsTo(folder);
    const owner = this.ownerOf(folder);
    const repository = this.repositories.get(owner);
    const rulesOf = (level: string, name: string, ignoreCase?: boolean) => {
      const file = this.files.get(joinPath(level, name));
      return file ? (file.rules ??= matcher(rootedPatterns(this.fromTop(level), file.text), ignoreCase)) : [];
    };
    const ignoreCase = repository?.repository.ignoreCase ?? USUALLY_IGNORES_CASE;
    // As in git, the rules of one repository end where another starts.
    const gits = levels
      .slice(levels.indexOf(owner))
      // A copy that is being taken back must stay in sight until it is gone.
      .filter((level) => side === 'local' || !this.marks.local.get(level)?.isWithdrawing)
      .flatMap((level) => rulesOf(level, '.gitignore', ignoreCase));
    const own = levels.flatMap((level) => rulesOf(level, '.sandpiperignore'));
    this.defaults ??= matcher(rootedPatterns(this.fromTop(''), UNMARKED_NAMES.join('\n')));
    return {
      own: own.length > 0 ? matcher(own) : undefined,
      all: matcher([...(repository ? [repository.outer] : []), this.defaults, ...gits, ...own]),
    };
  }

  private isIncluded(path: string, isFolder: boolean, rules = this.included?.rules): boolean {
    if (!rules) return false;
    return isFolder
      ? rules.ignores(`${path}/`) || this.included?.leadsThrough(path) === true
      : rules.ignores(path);
  }

  /** By a `!pattern` that is meant for it, and not for every folder. */
  private isExcepted(all: Ignore, folder: string): boolean {
    const excepts = (path: string) => all.test(`${this.fromTop(path)}/`).unignored;
    return excepts(folder) && !excepts(joinPath(parentOf(folder), ANY_NAME));
  }

  /** A local marker speaks for both sides. The sandbox's speaks for itself, and never for what git tracks. */
  private markOn(folder: string, side: Side, all: Ignore): Mark | undefined {
    let mark = this.marks.local.get(folder);
    if (side === 'sandbox' && (!mark || mark.isWithdrawing)) {
      mark = this.marks.sandbox.get(folder);
      if (mark && this.isTracked(folder)) return undefined;
    }
    return mark && !this.isExcepted(all, folder) ? mark : undefined;
  }

  private isKept(path: string, isFolder: boolean, mark: Mark | undefined): boolean {
    const { kept } = this;
    if (!kept) return false;
    if (kept.rules.ignores(isFolder ? `${path}/` : path)) return true;
    if (!isFolder) return false;
    // `dist` means the project's own output, and not that of every dependency.
    const isDependency =
      mark?.kind === 'environment' || path.split('/').some((name) => UNMARKED_NAMES.includes(name));
    return kept.leadsThrough(path) || (kept.mayMatchAnywhere() && !isDependency);
  }
}
