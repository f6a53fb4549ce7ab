// Gives the sandbox a repository in which `git status` says what it says here.
import path from 'node:path';
import type { SentHistory } from '../../../client/git';
import { findConverted, readCheckout, type Checkout } from '../../../host/repository/checkout';
import { existingCommits, pack, pathsIn, tagsOf, type Tag } from '../../../host/repository/commits';
import {
  asRecords,
  differences,
  entryRecord,
  parseDifferences,
  quoted,
} from '../../../host/repository/entries';
import type { SyncReport } from '../../../sandbox/sync';
import { listedBriefly } from '../../../sandbox/text';
import { isSecretPath } from '../../../sync/folder-sync';
import type { GitContext } from './context';
import { indexFor, type Index } from './sandbox-index';
import { ADD_FILTER, CHECK_OUT, CONFIGURE, LIST_CHANGED, RECEIVE, REGISTER_SUBMODULES } from './send-scripts';
import { isHead, listTips, type Tips } from './tips';

export async function sendHistory(context: GitContext): Promise<SentHistory> {
  const report = await context.settle();
  context.task.progress('Sending the history');
  return mirror(context, report, 'everything');
}

/**
 * After a merge: sends the new commits of a branch that the sandbox has had before, so that it does not take their
 * files for changes of its own. Returns why not, if the user should know.
 */
export async function followBranch(context: GitContext): Promise<string | undefined> {
  const { repository, session, sandbox } = context;
  const [{ branch = 'HEAD', commit }, tips] = await Promise.all([repository.head(), listTips(session)]);
  const sent = tips?.sent.get(branch);
  if (!tips || !sent || !commit || sent === commit) return undefined;
  const had = await existingCommits(repository, [sent, ...tips.own.map((tip) => tip.commit)]);
  const secrets = await secretsIn(context, [commit], had);
  if (secrets.length > 0) {
    return (
      `${sandbox.name} was not sent your new commits, because they hold ${listedBriefly(secrets)}. ` +
      'Send it the history if it may have them.'
    );
  }
  await mirror(context, await context.settle(), 'news');
  return undefined;
}

/**
 * Sends the history, the settings and the index, also of submodules. `news` leaves out the commits that were sent
 * before. `everything` does not, since a shallow or a partial clone may have gained older objects by now.
 */
async function mirror(
  context: GitContext,
  report: SyncReport,
  extent: 'everything' | 'news',
): Promise<Required<SentHistory>> {
  const { repository, session, at } = context;
  const [checkout, tips] = await Promise.all([readCheckout(repository), listTips(session, at)]);
  const { branch = '', commit = '', objectFormat, isPartial, shallow } = checkout;
  const index = indexFor(context, checkout);
  const commits = commit ? [commit] : [];
  const tags = commit ? await tagsOf(repository, commit) : [];

  const had = extent === 'news' && tips ? await existingCommits(repository, [...tips.sent.values()]) : [];
  await context.inside(RECEIVE, {
    args: [objectFormat, branch || 'main', isPartial ? 'partial' : '', ...shallow],
    input: pack(repository, [...commits, ...tags.map(({ id }) => id), ...index.blobs], had),
  });
  await configure(context, checkout, index, tags);
  const stayed =
    (await wouldHideChanges(context, report, tips, commit)) || !(await checkOut(context, checkout, index));
  await standInForFilters(context, checkout);

  const sent = {
    branch: branch || 'HEAD',
    stayed,
    partial: isPartial,
    absent: index.absent.map((path) => context.pathOf(path)),
    secrets: await secretsIn(context, commits, had),
  };
  const submodules = await context.submodules(checkout.index);
  for (const submodule of submodules) {
    if (extent === 'news' && !(await listTips(session, submodule.at))) continue;
    const inner = await mirror(submodule, report, extent);
    sent.absent = sent.absent.concat(inner.absent);
    sent.secrets = sent.secrets.concat(inner.secrets);
  }
  const folders = submodules.map((submodule) => path.posix.relative(at, submodule.at));
  if (folders.length > 0) await context.inside(REGISTER_SUBMODULES, { args: folders });
  return sent;
}

/** On top of a commit whose change sync has not brought, the sandbox's next commit would undo that change. */
async function wouldHideChanges(
  context: GitContext,
  { pending, failed }: SyncReport,
  tips: Tips | undefined,
  commit: string,
): Promise<boolean> {
  const { repository } = context;
  const behind = [
    ...pending.filter(({ kind, effect }) => kind === 'conflict' || effect === 'add'),
    ...failed,
  ];
  const head = tips?.own.find(isHead)?.commit;
  if (behind.length === 0 || !head || !commit) return false;
  if ((await existingCommits(repository, [head])).length === 0) return true;
  const changed = await differences(repository, 'diff-tree', [head, commit]);
  const paths = new Set(changed.map(({ path }) => context.pathOf(path)));
  return behind.some(({ path }) => paths.has(path));
}

async function configure(context: GitContext, checkout: Checkout, index: Index, tags: Tag[]): Promise<void> {
  const { repository } = context;
  const { branch, commit } = checkout;
  const refs = [...tags, ...(commit ? [{ id: commit, ref: `refs/remotes/host/${branch || 'HEAD'}` }] : [])];
  const { name = '', email = '' } = repository.author ?? {};
  // With no patterns, this only makes git notice a file that appears where one was to be skipped.
  const settings = {
    ...checkout.settings,
    'core.sparseCheckout': `${index.skipWorktree.length > 0 && !index.hidesChanges}`,
  };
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
}

/** Returns whether the sandbox has taken it. */
async function checkOut(
  context: GitContext,
  { branch = '', commit = '' }: Checkout,
  index: Index,
): Promise<boolean> {
  const { entries, intentToAdd, skipWorktree, assumeUnchanged } = index;
  const lists = [entries.map(entryRecord), intentToAdd, skipWorktree, assumeUnchanged].map(asRecords);
  const answer = await context.inside(CHECK_OUT, {
    args: [branch, commit, ...lists.map(({ length }) => `${length}`)],
    input: Buffer.concat(lists),
  });
  return !answer.includes('stayed');
}

function labelled(word: string, lines: string[]): string {
  return lines.map((line) => `${word} ${line}\n`).join('');
}

/** For the files that look changed in the sandbox only because it cannot convert them as git here did. */
async function standInForFilters(context: GitContext, { index, ignoresModes }: Checkout): Promise<void> {
  const listing = await context.inside(LIST_CHANGED, { args: [ignoresModes ? 'yes' : ''] });
  const changed = new Map(parseDifferences(listing.split('\0').slice(0, -1)).map((one) => [one.path, one]));
  const suspects = index.filter(({ path, id }) => {
    const { before, after } = changed.get(path) ?? {};
    return before?.id === id && before.mode === after?.mode && context.engine.isInSync(context.pathOf(path));
  });
  const converted = await findConverted(context.repository, suspects);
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

/** The likely secrets in the commits that are sent, including files that a later commit deletes. */
async function secretsIn(context: GitContext, wanted: string[], had: string[]): Promise<string[]> {
  const paths = await pathsIn(context.repository, wanted, had);
  return paths
    .map((path) => context.pathOf(path))
    .filter(isSecretPath)
    .sort();
}
