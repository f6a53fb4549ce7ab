// Sync history: what sync replaced in a folder, with or without the sandbox that did it.
import * as z from 'zod';
import { SandpiperError } from '../../../sandbox/errors';
import { describeDeletions, type FolderHistory } from '../../../sandbox/history';
import { listed } from '../../../sandbox/text';
import { call, flag, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import { announceChanges } from './announcer';
import { Histories, type HistoryUses } from './histories';

const UndoRequest = z.object({
  name: text,
  /** Where the user is. It decides between gone sandboxes of one name. */
  folder: text.optional(),
  paths: texts.optional(),
  all: flag.optional(),
  /** Replaces the user's newer edits too. */
  force: flag.optional(),
});

const RestoreRequest = z.object({
  ids: texts.min(1),
  /** Spares the search for the folder that has them. */
  folder: text.optional(),
  paths: texts.optional(),
  force: flag.optional(),
});

export function historyFeature(
  service: Pick<ServiceContext, 'sandbox' | 'sandboxes' | 'clients' | 'log'>,
  sync: HistoryUses,
) {
  const histories = new Histories(service, sync);
  announceChanges(sync.shared, service.clients);

  async function undo({ name, folder: near, ...request }: z.infer<typeof UndoRequest>) {
    const { folder, owner } = await histories.ownerNamed(name, near);
    return (await histories.forRestoring(folder)).undo(owner, request);
  }

  const feature = {
    calls: {
      /** That of the sandboxes that have had this name, or else of the synced folder that holds `folder`. */
      history: call(
        [z.object({ name: text, folder: text, since: z.number() }).partial()],
        async ([{ name, folder: near, since }]) => {
          if (name === undefined)
            return histories.of(await histories.folderHolding(near)).list(undefined, since);
          const { folder, owner } = await histories.ownerNamed(name, near);
          return histories.of(folder).list({ ...owner, identity: undefined }, since);
        },
        { background: true },
      ),
      compareVersion: call([text.optional(), text, text], async ([folder, id, path]) =>
        histories.of(folder ?? (await histories.folderWith(id))).compare(id, path),
      ),
      restore: call([RestoreRequest], async ([{ ids, folder, ...request }]) =>
        (await histories.forRestoring(folder ?? (await histories.folderWith(ids[0] ?? '')))).restore(
          ids,
          request,
        ),
      ),
      undoSync: call([UndoRequest], ([request]) => undo(request)),
      /** For an older window, which cannot ask before it replaces an edit. */
      undo: call([text, texts.optional()], async ([name, paths]) => {
        const result = await undo({ name, paths });
        if (result.outcome === 'restored') return result.paths;
        throw new SandpiperError(
          'refused',
          `You have edited ${listed(result.edited)} since. Reload the window, and try again.`,
        );
      }),
    },
  } satisfies Feature;
  return {
    ...feature,
    /** Reads the user's last version of a file that the sandbox replaced. The history is listed at the first use. */
    usersVersions({ name, record }: SandboxContext) {
      const history = histories.of(record.sync?.folder ?? '');
      let listing: Promise<FolderHistory> | undefined;
      return async (path: string, maxBytes: number) => {
        const { entries } = await (listing ??= history.list({ name, identity: record.identity }));
        const entry = entries.find((one) => one.path === path && one.author === 'user');
        return entry && entry.size <= maxBytes ? (await history.compare(entry.id, path)).then : undefined;
      };
    },
    /** A line on the user's files that the sandbox has deleted since then, if it has. */
    async deletedSince({ name, record }: SandboxContext, since: number) {
      if (!record.sync) return undefined;
      const listing = histories.of(record.sync.folder).list({ name, identity: record.identity }, since);
      // A trash that cannot be opened lets nothing be deleted, and sync says so.
      return listing.then(
        ({ entries }) => describeDeletions(name, entries),
        () => undefined,
      );
    },
  };
}

export type HistoryFeature = ReturnType<typeof historyFeature>;
