// Copies what is about to be replaced into the trash.
import { hasCode } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import { count } from '../../sandbox/text';
import { hashing, openSeen, problemOf, readBlockReason } from '../scan/reading';
import type { Leaf, BlockReason } from '../state/entries';
import { sizeOf, type Trash, type TrashBatch, type TrashItem } from './trash';

export interface ReplacedFile {
  path: string;
  entry: Leaf;
  author: TrashItem['author'];
}

export interface StashRequest {
  files: Files;
  trash: Trash;
  maxTrashBytes: number;
  pass: string;
  cause: TrashBatch['cause'];
  signal?: AbortSignal;
  /** These must not be dropped to make room. */
  spared?: ReadonlySet<TrashItem>;
}

export interface Stash {
  /** These are not in the trash, and must stay as they are. */
  refused: Map<string, BlockReason>;
  /** Takes back out whatever was not replaced after all, so that undo does not offer it. */
  release(survived: (path: string) => boolean): Promise<void>;
}

export async function stash(replacedFiles: readonly ReplacedFile[], request: StashRequest): Promise<Stash> {
  const { files, trash, maxTrashBytes, signal, spared = new Set() } = request;
  const refused = new Map<string, BlockReason>();
  if (replacedFiles.length === 0) return { refused, release: async () => {} };

  const sized = replacedFiles.map((replaced) => ({
    ...replaced,
    size: replaced.entry.kind === 'file' ? replaced.entry.size : 0,
  }));
  let room = trash.fits(sizeOf(sized), maxTrashBytes) ? Infinity : trash.capacity(maxTrashBytes, spared);
  const admitted = sized.filter(({ path, size }) => {
    if (size <= room) return (room -= size) >= 0;
    const limit = `${count(maxTrashBytes, 'byte')}, the limit maxTrashBytes`;
    refused.set(path, {
      kind: 'held',
      reason: `The trash has no room for the version it replaces (${limit})`,
    });
    return false;
  });
  await trash.makeRoom(sizeOf(admitted), maxTrashBytes, spared);

  const batch = await trash.begin(request.pass, request.cause);
  try {
    for (const { path, entry, author } of admitted) {
      if (entry.kind === 'link') await trash.add(batch, { path, author, size: 0, target: entry.target });
    }
    const wanted = admitted.flatMap(({ entry, ...rest }) =>
      entry.kind === 'file' ? [{ ...rest, file: entry }] : [],
    );
    for await (const [replaced, opened] of openSeen(files, wanted)) {
      const { path, author, size, file } = replaced;
      try {
        const problem = await problemOf(opened, (content) =>
          trash.add(
            batch,
            { path, author, size, executable: file.executable },
            hashing(replaced, content, signal),
          ),
        );
        if (problem) refused.set(path, readBlockReason(problem));
      } catch (error) {
        if (!hasCode(error, 'ENOSPC', 'EDQUOT')) throw error;
        refused.set(path, {
          kind: 'held',
          reason: `The disk that holds the trash is full (${trash.directory})`,
        });
      }
    }
    await trash.commit(batch);
  } catch (error) {
    await trash.save({ ...batch, items: [] });
    throw error;
  }
  return {
    refused,
    release: (survived) =>
      trash.drop(
        batch,
        batch.items.filter(({ path }) => survived(path)),
      ),
  };
}
