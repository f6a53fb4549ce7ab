// Copies what is about to be replaced into the trash.
import { isDiskFull } from '../../sandbox/errors';
import { isTrouble, type Files } from '../../sandbox/files';
import { ancestorsOf } from '../../sandbox/paths';
import { count } from '../../sandbox/text';
import { hashing, openSeen, problemOf, readBlockReason } from '../scan/reading';
import type { Leaf, BlockReason } from '../state/entries';
import { writeBatch, type BatchOrigin, type TrashBatch, type TrashItem } from './batch';
import { sizeOf, type Trash } from './trash';

export interface ReplacedFile {
  path: string;
  /** Undefined where a restore is about to bring a file back. */
  entry: Leaf | undefined;
  author: TrashItem['author'];
}

export interface StashRequest extends BatchOrigin {
  files: Files;
  trash: Trash;
  maxTrashBytes: number;
  signal?: AbortSignal;
  /** These must not be dropped to make room. */
  spared?: ReadonlySet<TrashItem>;
}

export type Fate = 'survived' | Pick<TrashItem, 'replacedBy' | 'moved'>;

export interface Stash {
  /** These are not in the trash, and must stay as they are. */
  refused: Map<string, BlockReason>;
  batch?: TrashBatch;
  /** Notes what became of each file, and takes back out whatever was not replaced after all. */
  release(fateOf: (item: TrashItem) => Fate): Promise<void>;
}

export async function stash(replacedFiles: readonly ReplacedFile[], request: StashRequest): Promise<Stash> {
  const { files, trash, signal, spared = new Set() } = request;
  const refused = new Map<string, BlockReason>();
  if (replacedFiles.length === 0) return { refused, release: async () => {} };

  const sized = replacedFiles.map((replaced) => ({
    ...replaced,
    size: replaced.entry?.kind === 'file' ? replaced.entry.size : 0,
  }));
  const maxTrashBytes = trash.limit(request.maxTrashBytes);
  let room = trash.fits(sizeOf(sized), maxTrashBytes) ? Infinity : trash.capacity(maxTrashBytes, spared);
  const admitted = sized.filter(({ path, size }) => {
    if (size <= room) return (room -= size) >= 0;
    const limit =
      maxTrashBytes < request.maxTrashBytes
        ? `the disk that holds ${trash.directory} is nearly full`
        : `${count(maxTrashBytes, 'byte')}, the limit maxTrashBytes`;
    refused.set(path, {
      kind: 'held',
      reason: `The trash has no room for the version it replaces (${limit})`,
    });
    return false;
  });
  await trash.makeRoom(sizeOf(admitted), maxTrashBytes, spared);

  const batch = await trash.begin(request);
  try {
    batch.privateFolders = await privateFoldersAbove(files, admitted);
    for (const { path, entry, author } of admitted) {
      if (!entry) await trash.add(batch, { path, author, size: 0 });
      else if (entry.kind === 'link') await trash.add(batch, { path, author, size: 0, target: entry.target });
    }
    const wanted = admitted.flatMap(({ entry, ...rest }) =>
      entry?.kind === 'file' ? [{ ...rest, file: entry }] : [],
    );
    for await (const [replaced, opened] of openSeen(files, wanted)) {
      const { path, author, size, file } = replaced;
      try {
        const problem = await problemOf(opened, (content) =>
          trash.add(
            batch,
            { path, author, size, executable: file.executable, private: file.private || undefined },
            hashing(replaced, content, signal),
          ),
        );
        if (problem) refused.set(path, readBlockReason(problem));
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        refused.set(path, {
          kind: 'held',
          reason: `The disk that holds the trash is full (${trash.directory})`,
        });
      }
    }
    await trash.commit(batch);
  } catch (error) {
    await writeBatch({ ...batch, items: [] });
    throw error;
  }
  return {
    refused,
    batch,
    release(fateOf) {
      const survivors = [];
      for (const item of batch.items) {
        const fate = fateOf(item);
        if (fate === 'survived') survivors.push(item);
        else Object.assign(item, fate);
      }
      return trash.conclude(batch, survivors);
    },
  };
}

async function privateFoldersAbove(
  files: Files,
  replaced: readonly ReplacedFile[],
): Promise<string[] | undefined> {
  const folders = [...new Set(replaced.flatMap(({ path }) => ancestorsOf(path)))];
  const entries = folders.length > 0 ? await files.stat(folders) : [];
  const found = folders.filter((_, index) => {
    const entry = entries[index];
    return entry && !isTrouble(entry) && entry.kind === 'folder' && entry.private;
  });
  return found.length > 0 ? found : undefined;
}
