// Gives the sandbox a repository in which `git status` says what it says here.
import type { SentHistory } from '../../../client/git';
import { findConverted, readCheckout, type Checkout } from '../../../host/repository/checkout';
import { existingCommits, pack, tagsOf } from '../../../host/repository/commits';
import {
  asRecords,
  entryRecord,
  MODES,
  quoted,
  readable,
  statOf,
  type Entry,
} from '../../../host/repository/entries';
import { SandpiperError } from '../../../sandbox/errors';
import { stopsEverything } from '../../../sandbox/sync';
import { isSecretPath } from '../../../sync/folder-sync';
import type { GitContext } from './context';
import { ADD_FILTER, CHECK_OUT, CONFIGURE, LIST_CHANGED, PREPARE, RECEIVE } from './send-scripts';

/** The index that the sandbox is to have. */
interface Index {
  entries: Entry[];
  /** The staged files, which no commit holds. */
  blobs: string[];
  intentToAdd: string[];
  skipWorktree: string[];
  assumeUnchanged: string[];
  /** Here, and not in the sandbox. */
  absent: string[];
  /** The user has told git to overlook changes to a file that the sandbox has too. */
  hidesChanges: boolean;
}

export async function sendHistory(context: GitContext): Promise<SentHistory> {
  const { halt } = await context.engine.settle();
  if (stopsEverything(halt)) throw new SandpiperError('refused', `Sync has halted. ${halt.message}`);
  context.task.progress('Sending the history');
  const { branch = 'HEAD', commit, isPartial, stayed, absent } = await mirror(context);
  const secrets = commit ? await secretsIn(context, commit) : [];
  return { branch, stayed, absent: absent.map(readable), secrets, partial: isPartial };
}

/** Sync must have settled. */
export async function mirror(context: GitContext) {
  const { repository } = context;
  const checkout = await readCheckout(repository);
  const { branch = '', commit = '' } = checkout;
  const index = indexFor(context, checkout);
  const tags = commit ? await tagsOf(repository, commit) : [];

  const listing = await context.inside(PREPARE, { args: [checkout.objectFormat, branch || 'main'] });
  const had = await existingCommits(repository, listing.match(/^[0-9a-f]{40,64}$/gm) ?? []);
  const wanted = [...(commit ? [commit] : []), ...tags.map(({ id }) => id), ...index.blobs];
  await context.inside(RECEIVE, {
    args: [checkout.isPartial ? 'partial' : '', ...checkout.shallow],
    input: pack(repository, wanted, had),
  });

  const refs = [...tags, ...(commit ? [{ id: commit, ref: `refs/remotes/host/${branch || 'HEAD'}` }] : [])];
  const { name = '', email = '' } = repository.author ?? {};
  // With no patterns, this only makes git notice a file that appears where one was to be skipped.
  const settings = { ...checkout.settings, 'core.sparseCheckout': `${!index.hidesChanges}` };
  await context.inside(CONFIGURE, {
    args: [name, email, ...Object.entries(settings).flat()],
    input: [
      ...Object.entries(checkout.rules).map(([word, text]) => labelled(word, text.split('\n'))),
      labelled(
        'ref',
        refs.map(({ id, ref }) => `update ${ref} ${id}`),
      ),
    ].join(''),
  });

  const { entries, intentToAdd, skipWorktree, assumeUnchanged, absent } = index;
  const lists = [entries.map(entryRecord), intentToAdd, skipWorktree, assumeUnchanged].map(asRecords);
  const answer = await context.inside(CHECK_OUT, {
    args: [branch, commit, ...lists.map(({ length }) => `${length}`)],
    input: Buffer.concat(lists),
  });
  await standInForFilters(context, checkout);
  return { ...checkout, absent, stayed: answer.includes('stayed') };
}

function labelled(word: string, lines: string[]): string {
  return lines.map((line) => `${word} ${line}\n`).join('');
}

/** What sync keeps from the sandbox stays as it was committed there, and git is told not to miss it. */
function indexFor({ engine, repository }: GitContext, checkout: Checkout): Index {
  const isKeptBack = (path: string) =>
    !engine.hasReached(readable(path)) && (!!statOf(repository, path) || !engine.wouldCarry(readable(path)));
  const staged = new Set(checkout.staged.map(({ path }) => path));
  const unstaged = checkout.staged.filter(({ path }) => isKeptBack(path));
  const skipped = new Set(unstaged.map(({ path }) => path));
  const committed = unstaged.flatMap(({ path, before }) => (before ? { ...before, path, stage: 0 } : []));

  const kept = checkout.index.filter(({ path }) => !skipped.has(path));
  const entries = kept.filter(({ intentToAdd }) => !intentToAdd);
  const absent = [...entries, ...committed]
    .map(({ path }) => path)
    .filter((path) => !engine.hasReached(readable(path)) && statOf(repository, path));
  const pathsOf = (some: Entry[]) => some.map(({ path }) => path);
  const flagged = pathsOf(entries.filter(({ skipWorktree }) => skipWorktree));
  return {
    entries: [...entries, ...committed],
    blobs: entries.flatMap(({ path, mode, id }) => (staged.has(path) && mode !== MODES.submodule ? id : [])),
    intentToAdd: pathsOf(
      kept.filter(
        ({ path, intentToAdd }) => intentToAdd && engine.isInSync(readable(path)) && statOf(repository, path),
      ),
    ),
    skipWorktree: [...new Set([...flagged, ...absent, ...pathsOf(committed)])],
    assumeUnchanged: pathsOf(entries.filter(({ assumeUnchanged }) => assumeUnchanged)),
    absent,
    hidesChanges: flagged.some((path) => engine.hasReached(readable(path))),
  };
}

/** For the files that look changed in the sandbox only because it cannot convert them as git here did. */
async function standInForFilters(context: GitContext, { index, ignoresModes }: Checkout): Promise<void> {
  const changed = new Set(
    (await context.inside(LIST_CHANGED, { args: [ignoresModes ? 'yes' : ''] })).split('\0'),
  );
  const converted = await findConverted(
    context.repository,
    index.filter(({ path }) => changed.has(path)),
  );
  if (converted.length === 0) return;
  const pairs = converted.flatMap(({ content, stored }) => [
    `clean ${content} ${stored}`,
    `smudge ${stored} ${content}`,
  ]);
  const attributes = converted
    .filter(({ filter }) => !filter)
    .map(({ path }) => quoted(`/${path.replace(/[\\*?[]/g, '\\$&')}`))
    .map((pattern) => `${pattern} filter=sandpiper -text -ident !working-tree-encoding`);
  await context.inside(ADD_FILTER, {
    args: [...new Set(converted.map(({ filter = 'sandpiper' }) => filter))],
    input:
      labelled('pair', pairs) +
      labelled(
        'path',
        converted.map(({ path }) => quoted(path)),
      ) +
      labelled('attributes', attributes),
  });
}

/** Those that were deleted long ago too. */
async function secretsIn({ repository }: GitContext, commit: string): Promise<string[]> {
  const found = new Set<string>();
  let rest = '';
  const decoder = new TextDecoder();
  for await (const part of repository.stream(['rev-list', '--objects', '--missing=allow-any', commit])) {
    const lines = (rest + decoder.decode(part, { stream: true })).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines) found.add(line.slice(commit.length + 1));
  }
  return [...found].filter(isSecretPath).sort();
}
