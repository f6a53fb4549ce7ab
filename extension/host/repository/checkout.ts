// All that makes git judge the files here as it does, besides the commit.
import { readFile } from 'node:fs/promises';
import { isPartial } from './commits';
import {
  asLines,
  differences,
  emptyTree,
  filtersOf,
  isUntouched,
  listIndex,
  quoted,
  statOf,
  type Difference,
  type IndexEntry,
} from './entries';
import type { Head, Repository } from './repository';

export interface Checkout extends Head {
  objectFormat: string;
  /** The commits at which a shallow clone's history ends. */
  shallow: string[];
  isPartial: boolean;
  index: IndexEntry[];
  staged: Difference[];
  /** Those that change what counts as a change. None of them names a program, a file or a server. */
  settings: Record<string, string>;
  ignoresModes: boolean;
  /** The text of the rules that are not in the folder's own files. */
  rules: { excludes: string; userAttributes: string; attributes: string };
}

/** A file that counts as unchanged here, although git elsewhere would store it differently. */
export interface Converted {
  path: string;
  /** The ids of its bytes, and of what git stores. */
  content: string;
  stored: string;
  filter?: string;
}

async function textOf(file: string): Promise<string> {
  const text = await readFile(file, 'utf8').catch(() => '');
  return text.replace(/^\uFEFF/, '');
}

export async function readCheckout(repository: Repository): Promise<Checkout> {
  const { config } = repository;
  const [head, index, files] = await Promise.all([
    repository.head(),
    listIndex(repository),
    repository.locate('shallow', 'info/exclude', 'info/attributes'),
  ]);
  const tree = head.commit ?? (await emptyTree(repository));
  const eol = config.value('core.eol') ?? 'native';
  return {
    ...head,
    objectFormat: config.value('extensions.objectformat') ?? 'sha1',
    shallow: (await textOf(files.shallow)).split(/\s+/).filter(Boolean),
    isPartial: isPartial(repository),
    index,
    staged: await differences(repository, 'diff-index', ['--cached', tree]),
    settings: {
      'core.autocrlf': config.value('core.autocrlf') ?? 'false',
      'core.eol': eol === 'native' && process.platform === 'win32' ? 'crlf' : eol,
      'core.symlinks': `${config.flag('core.symlinks') ?? true}`,
    },
    ignoresModes: config.flag('core.filemode') === false,
    rules: {
      excludes: `${await textOf(config.excludesFile)}\n${await textOf(files['info/exclude'])}`,
      userAttributes: await textOf(config.attributesFile),
      attributes: await textOf(files['info/attributes']),
    },
  };
}

/** `suspects` look changed to git in the sandbox. Returns those that are unchanged here. */
export async function findConverted(repository: Repository, suspects: IndexEntry[]): Promise<Converted[]> {
  const files = suspects.filter((entry) => entry.stage === 0 && statOf(repository, entry.path)?.isFile());
  const filters = await filtersOf(
    repository,
    files.map(({ path }) => path),
  );
  // Only its filter could tell whether a touched file has changed. A wrong yes would get it committed unfiltered.
  const untouched = files.filter(
    (entry) =>
      isUntouched(repository, entry) ||
      (filters.has(entry.path) && statOf(repository, entry.path)?.size === entry.size),
  );
  if (untouched.length === 0) return [];
  const paths = untouched.map(({ path }) => path);
  const contents = await repository.lines(['hash-object', '--no-filters', '--stdin-paths'], {
    input: asLines(paths.map(quoted)),
  });
  return untouched.map(({ path, id }, at) => ({
    path,
    content: contents[at] ?? id,
    stored: id,
    filter: filters.get(path),
  }));
}
