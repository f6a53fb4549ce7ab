import path from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../sandbox/errors';
import { finishHash, startHash } from '../state/entries';
import { Trash } from './trash';

/** What all the sandboxes of one local folder share: its trash, and the turn to write it. */
export class SharedFolder {
  /** The stamps of local files as sync wrote them, so that one sandbox's work is not taken for the user's. */
  readonly written = new Map<string, string>();
  private readonly turns = pLimit(1);
  private trash: Trash | undefined;

  constructor(
    private readonly folder: string,
    private readonly trashRoot: string,
  ) {}

  /** Runs `work` when nobody else is writing the folder or its trash. */
  inTurn<T>(log: (line: string) => void, work: (trash: Trash) => Promise<T>): Promise<T> {
    return this.turns(async () => {
      this.trash ??= await Trash.open(this.trashDirectory(), this.folder, (error) => log(messageOf(error)));
      return work(this.trash);
    });
  }

  private trashDirectory(): string {
    const label = path
      .basename(this.folder)
      .replace(/[^\w-]/g, '_')
      .slice(0, 40);
    return path.join(this.trashRoot, `${label}-${finishHash(startHash().update(this.folder)).slice(0, 12)}`);
  }
}
