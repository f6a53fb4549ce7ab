import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { asRecords, entryRecord, type Entry, type Version } from './entries';
import type { GitRun, Repository } from './repository';

/** A change to an index. With no entries, the path is removed. */
export interface IndexChange {
  path: string;
  entries: Entry[];
}

export function putting(path: string, version: Version | undefined): IndexChange {
  return { path, entries: version ? [{ mode: version.mode, id: version.id, path, stage: 0 }] : [] };
}

/** Removals come first, since a file may take the place of a folder, and a conflict that of a file. */
export async function updateIndex(
  repository: Repository,
  changes: IndexChange[],
  run?: GitRun,
): Promise<void> {
  const none = '0'.repeat(repository.config.value('extensions.objectformat') === 'sha256' ? 64 : 40);
  const input = asRecords([
    ...changes.map(({ path }) => `0 ${none}\t${path}`),
    ...changes.flatMap(({ entries }) => entries.map(entryRecord)),
  ]);
  await repository.git(['update-index', '-z', '--index-info'], { ...run, input });
}

/** An index of our own, in which trees are made and files are compared while the user's stays as it is. */
export class ScratchIndex {
  readonly run: GitRun;

  constructor(
    private readonly repository: Repository,
    folder: string,
  ) {
    const off = ['core.sparseCheckout', 'core.splitIndex', 'core.ignoreStat', 'index.sparse'];
    this.run = {
      index: path.join(folder, randomUUID()),
      settings: Object.fromEntries(off.map((key) => [key, 'false'])),
    };
  }

  git(args: string[], input?: Uint8Array): Promise<string> {
    return this.repository.git(args, { ...this.run, input });
  }

  update(changes: IndexChange[]): Promise<void> {
    return updateIndex(this.repository, changes, this.run);
  }

  tree(): Promise<string> {
    return this.git(['write-tree', '--missing-ok']);
  }
}
