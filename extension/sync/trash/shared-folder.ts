import { existsSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { diskSpaceAt } from '../policy/disk-room';
import { finishHash, startHash } from '../state/entries';
import { Trash, type TrashObserver } from './trash';

export function trashDirectoryOf(folder: string, trashRoot: string): string {
  const label = path
    .basename(folder)
    .replace(/[^\w-]/g, '_')
    .slice(0, 40);
  return path.join(trashRoot, `${label}-${finishHash(startHash().update(folder)).slice(0, 12)}`);
}

/** What all the sandboxes of one local folder share: its trash, and the turn to write it. */
export class SharedFolder {
  /** The stamps of local files as sync wrote them, so that one sandbox's work is not taken for the user's. */
  readonly written = new Map<string, string>();
  private readonly turns = pLimit(1);
  private readonly directory: string;
  private trash: Trash | undefined;

  constructor(
    readonly folder: string,
    trashRoot: string,
    private readonly observer: Partial<TrashObserver> = {},
  ) {
    this.directory = trashDirectoryOf(folder, trashRoot);
  }

  get hasTrash(): boolean {
    return existsSync(this.directory);
  }

  /** Runs `work` when nobody else is writing the folder or its trash. */
  inTurn<T>(log: (line: string) => void, work: (trash: Trash) => T | Promise<T>): Promise<T> {
    return this.turns(async () => {
      if (!this.trash) {
        const observer = { diskSpace: diskSpaceAt, onDidAdd() {}, ...this.observer };
        this.trash = await Trash.open(this.directory, this.folder, observer);
        for (const { message } of this.trash.damaged) log(message);
      }
      return work(this.trash);
    });
  }
}
