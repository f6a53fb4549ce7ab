// Which folders have a trash. A trash's name holds only a hash of its folder's path, so the records are asked.
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { batchDirectoriesIn, idOf, readBatch } from './batch';

/** With `id`, only the folder whose trash holds that batch. */
export async function foldersWithTrash(trashRoot: string, id?: string): Promise<string[]> {
  const folders = [];
  for (const name of await readdir(trashRoot).catch(() => [])) {
    const directories = await batchDirectoriesIn(path.join(trashRoot, name)).catch(() => []);
    if (id !== undefined && !directories.some((directory) => idOf({ directory }) === id)) continue;
    for (const directory of directories) {
      const batch = await readBatch(directory);
      if (!batch || !('folder' in batch)) continue;
      folders.push(batch.folder);
      break;
    }
  }
  return folders;
}
