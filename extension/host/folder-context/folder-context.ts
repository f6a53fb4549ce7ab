import path from 'node:path';
import type { FolderContext } from '../../sandbox/folder-context';
import { entriesIn, followLinks } from './follow-links';
import { realLocation, RepositoryReader } from './repository-reader';

export function createFolderContext(root: string, log: (line: string) => void): FolderContext {
  const readers = new Map<string, RepositoryReader>();
  let depthInRepository = 0;
  return {
    async repositoryAt(folder) {
      const reader = readers.get(folder) ?? new RepositoryReader(root, folder, log);
      readers.set(folder, reader);
      const repository = await reader.read();
      if (folder === '') depthInRepository = repository?.prefix ? repository.prefix.split('/').length : 0;
      return repository;
    },
    isStale: (folder) => readers.get(folder)?.isStale ?? false,
    follow: (origins, isOpaque) => followLinks(realLocation(root), origins, isOpaque),
    entriesAbove: () =>
      Array.from({ length: depthInRepository }, (_, index) => '../'.repeat(index + 1)).flatMap((up) =>
        entriesIn(path.join(realLocation(root), up)).map(({ name }) => up + name),
      ),
  };
}
