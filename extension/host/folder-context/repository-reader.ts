// Reads what git would read to judge one folder, and reads it again only when one of those files changes.
import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { hasCode, messageOf } from '../../sandbox/errors';
import type { ExcludeFile, Origin, Repository } from '../../sandbox/folder-context';
import { askGit } from '../git';
import { FileStamps } from './file-stamps';
import { GitConfig, LIST_CONFIG } from './git-config';

const LOCATE = ['rev-parse', '--show-toplevel', '--absolute-git-dir', '--git-common-dir'];
const LIST_TRACKED = ['ls-files', '-z', '--stage'];

type Indexed = Pick<Repository, 'tracked' | 'executable'>;
const NOTHING_INDEXED: Indexed = { tracked: [], executable: [] };

interface Layout {
  top: string;
  gitFolder: string;
  /** What the worktrees of one repository share. */
  commonFolder: string;
}

/** As in git, a file that cannot be read has no rules, and neither has a `.gitignore` that is a link. */
function rulesIn(file: string, stat: typeof statSync): string {
  try {
    return stat(file).isFile() ? new TextDecoder().decode(readFileSync(file)) : '';
  } catch {
    return '';
  }
}

export function realLocation(folder: string): string {
  try {
    return realpathSync.native(folder);
  } catch {
    return folder;
  }
}

/** The folder and all above it, nearest first. */
function upwardsFrom(folder: string): string[] {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...upwardsFrom(parent)];
}

function wayFrom(top: string, folder: string): string {
  return path.relative(top, folder).split(path.sep).join('/');
}

export class RepositoryReader {
  private repository: Repository | undefined;
  private sources: FileStamps | undefined;
  /** Kept apart, since the index changes far more often than the rest, and reading it alone takes one call of git. */
  private index: { file: string; stamps: FileStamps } | undefined;
  private complaint: string | undefined;

  private readonly folder: string;

  /** `at` is a workspace path. Only for the root does a repository count that starts further up. */
  constructor(
    root: string,
    private readonly at: string,
    private readonly log: (line: string) => void,
  ) {
    this.folder = path.join(root, at);
  }

  get isStale(): boolean {
    return (this.sources?.haveChanged ?? true) || (this.index?.stamps.haveChanged ?? false);
  }

  async read(): Promise<Repository | undefined> {
    const readAt = Date.now();
    if (this.sources?.haveChanged ?? true) {
      await this.readAll(readAt);
    } else if (this.repository && this.index?.stamps.haveChanged) {
      this.index.stamps = new FileStamps([this.index.file], readAt);
      this.repository = { ...this.repository, ...(await this.listTracked()) };
    }
    return this.repository;
  }

  private async readAll(readAt: number): Promise<void> {
    const folder = realLocation(this.folder);
    const candidates = this.at === '' ? upwardsFrom(folder) : [folder];
    const signs = candidates.flatMap((top) => [path.join(top, '.git'), path.join(top, '.git', 'HEAD')]);
    const [located, listing, indexed = NOTHING_INDEXED] = signs.some(existsSync)
      ? await Promise.all([this.ask(LOCATE), this.ask(LIST_CONFIG), this.listTracked()])
      : [];
    const layout = layoutOf(folder, located, candidates);
    if (!layout) {
      this.repository = this.index = undefined;
      this.sources = new FileStamps(signs, readAt);
      return;
    }
    const { top, gitFolder, commonFolder } = layout;
    const config = new GitConfig(listing ?? '', top);
    const lists = [config.excludesFile, path.join(commonFolder, 'info', 'exclude')];
    const above = candidates.slice(1, candidates.indexOf(top) + 1).reverse();
    const excludes: ExcludeFile[] = [
      ...lists.map((file) => ({ file, base: '', text: rulesIn(file, statSync) })),
      ...above.map((at) => {
        const file = path.join(at, '.gitignore');
        return { file, base: wayFrom(top, at), text: rulesIn(file, lstatSync) };
      }),
    ];
    const own = [path.join(commonFolder, 'config'), path.join(gitFolder, 'config.worktree')];
    const obeyed = [...new Set([...config.files, ...own, ...lists])];
    const named = (location: string) => ({
      name: path.posix.join(this.at, wayFrom(folder, location)),
      location,
    });
    const origins: Origin[] = [
      ...config.origins,
      named(path.join(commonFolder, 'hooks')),
      named(path.join(commonFolder, 'info')),
      ...obeyed.map((location) => ({ name: `git's file ${location}`, location, fileOnly: true })),
    ];
    const prefix = wayFrom(top, folder);
    this.repository = { prefix, ignoreCase: config.ignoreCase, excludes, ...indexed, origins };
    // An include may depend on the branch.
    const head = path.join(gitFolder, 'HEAD');
    const nearSigns = signs.slice(0, 2 * (above.length + 1));
    this.sources = new FileStamps(
      [...nearSigns, head, ...obeyed, ...excludes.map(({ file }) => file)],
      readAt,
    );
    const file = path.join(gitFolder, 'index');
    this.index = { file, stamps: new FileStamps([file], readAt) };
  }

  private async listTracked(): Promise<Indexed> {
    const listed = await this.ask(LIST_TRACKED);
    if (listed === undefined) {
      const { tracked, executable } = this.repository ?? NOTHING_INDEXED;
      return { tracked, executable };
    }
    // Each is "MODE HASH STAGE", a tab, and the path.
    const entries = listed.split('\0').filter(Boolean);
    const pathOf = (entry: string) => entry.slice(entry.indexOf('\t') + 1);
    const executable = entries.filter((entry) => entry.startsWith('100755 '));
    return { tracked: entries.map(pathOf), executable: executable.map(pathOf) };
  }

  private async ask(args: string[]): Promise<string | undefined> {
    try {
      return await askGit(this.folder, args);
    } catch (error) {
      const why = hasCode(error, 'ENOENT')
        ? 'It is not installed.'
        : messageOf(error).replace(/^.*\n(?=.)/, '');
      if (why !== this.complaint)
        this.log(
          `Git could not be asked about ${this.folder}, so its settings and index may not count: ${why}`,
        );
      this.complaint = why;
      return undefined;
    }
  }
}

/** Without an answer from git, the rules of a repository of the usual shape are still found. */
function layoutOf(folder: string, located: string | undefined, candidates: string[]): Layout | undefined {
  const lines = located?.split('\n') ?? [];
  if (lines.length === 4) {
    const [top = '', gitFolder = '', commonFolder = ''] = lines.map((line) => path.resolve(folder, line));
    return candidates.includes(top) ? { top, gitFolder, commonFolder } : undefined;
  }
  const top = candidates.find((candidate) => existsSync(path.join(candidate, '.git', 'HEAD')));
  if (top === undefined) return undefined;
  return { top, gitFolder: path.join(top, '.git'), commonFolder: path.join(top, '.git') };
}
