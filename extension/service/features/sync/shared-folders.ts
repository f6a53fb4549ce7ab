import { realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { allowHostOf } from '../../../sandbox/electron';
import { hasCode, SandpiperError } from '../../../sandbox/errors';
import { holds } from '../../../sandbox/local-path';
import type { TrashBatch } from '../../../sync/trash/batch';
import { SharedFolder } from '../../../sync/trash/shared-folder';

/** The local folders that may be synced, and what the sandboxes of each one share. */
export class SharedFolders {
  private readonly folders = new Map<string, SharedFolder>();
  /** Each is told of every batch that is added to a trash. */
  readonly listeners = new Set<(batch: TrashBatch) => void>();
  readonly trashRoot: string;

  constructor(private readonly home: string) {
    this.trashRoot = path.join(home, 'trash');
  }

  for(folder: string): SharedFolder {
    // It may have been chosen under an earlier service.
    allowHostOf(folder);
    const onDidAdd = (batch: TrashBatch) => this.listeners.forEach((listener) => listener(batch));
    const shared = this.folders.get(folder) ?? new SharedFolder(folder, this.trashRoot, { onDidAdd });
    this.folders.set(folder, shared);
    return shared;
  }

  /** Its real path, if it may be synced. */
  async resolve(given: string): Promise<string> {
    allowHostOf(given);
    const folder = await realpath(given).catch((cause: unknown) => {
      if (!hasCode(cause, 'ENOENT', 'ENOTDIR')) throw cause;
      throw new SandpiperError('not-found', `The folder ${given} does not exist.`, { cause });
    });
    // A drive letter may stand for a share.
    allowHostOf(folder);
    if (!(await stat(folder)).isDirectory()) throw new SandpiperError('usage', `${given} is not a folder.`);

    const refuse = (why: string) =>
      new SandpiperError('refused', `${folder} cannot be synced, because ${why}. Choose a project's folder.`);
    const state = await realpath(this.home);
    if (folder === path.parse(folder).root) throw refuse('it is the root of a disk');
    if (holds(folder, await realpath(homedir()).catch(homedir)))
      throw refuse('it is, or holds, your home folder');
    // cmd goes there when it is started in a share, which it cannot have as its working folder.
    if (process.env.SystemRoot && path.relative(process.env.SystemRoot, folder) === '')
      throw refuse("it is Windows' own folder");
    if (holds(folder, state) || holds(state, folder)) throw refuse("Sandpiper's own state is there");
    return folder;
  }
}
