// Keeps the ignore rules in step with the local folder's ignore files.
import { explainProblem, FileError } from '../../sandbox/errors';
import { isTrouble, type Files, type NamedEntry, type OpenFile, type Trouble } from '../../sandbox/files';
import { joinPath, nameOf, parentOf } from '../../sandbox/paths';
import type { IgnoreRules } from '../policy/ignore-rules';
import { IGNORE_FILES } from '../policy/names';
import type { BlockReason } from '../state/entries';
import { collect, CHANGED } from './reading';

const MAX_BYTES = 2 ** 20;

export interface RuleUpdate {
  /** Folders whose own rules changed. */
  changed: Set<string>;
  /** Folders whose rules are unknown, so that nothing in them may be synced. */
  unknown: Map<string, BlockReason>;
}

function cannotRead(path: string, why: string): BlockReason {
  return { kind: 'failed', reason: `is not synced, because its ${nameOf(path)} ${why}` };
}

async function textOf(path: string, file: OpenFile | Trouble): Promise<string | BlockReason> {
  try {
    if (isTrouble(file)) throw new FileError(file.problem, path);
    if (file.entry.size > MAX_BYTES) return cannotRead(path, 'is larger than 1 MiB');
    const bytes = await collect(file.content);
    return bytes.includes(0)
      ? cannotRead(path, 'is not UTF-8: save it as such')
      : new TextDecoder().decode(bytes);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    const passing = error.problem === 'changed' || error.problem === 'absent';
    return passing ? CHANGED : cannotRead(path, explainProblem(error.problem));
  }
}

export class IgnoreFiles {
  private readonly stamps = new Map<string, string>();
  /** When each lost its text. That may be half of a save, so its rules hold a little longer. */
  private readonly emptiedAt = new Map<string, number>();

  constructor(
    private readonly local: Files,
    private readonly rules: IgnoreRules,
    private readonly settleMs: number,
  ) {}

  /** The folders to look at again, and when. */
  unsettled(): [folder: string, at: number][] {
    return [...this.emptiedAt].map(([path, since]) => [parentOf(path), since + this.settleMs]);
  }

  /** The rules of a folder that is gone locally go on covering what is left of it in the sandbox. */
  dropFolders(isListed: (folder: string) => boolean, isInSandbox: (folder: string) => boolean): void {
    for (const [path] of this.rules.texts()) {
      if (isListed(parentOf(path))) continue;
      this.emptiedAt.delete(path);
      this.stamps.delete(path);
      if (!isInSandbox(parentOf(path))) this.rules.setText(path, '');
    }
  }

  async update(listings: ReadonlyMap<string, NamedEntry[] | Trouble>, listedAt: number): Promise<RuleUpdate> {
    const update: RuleUpdate = { changed: new Set(), unknown: new Map() };
    const toRead: string[] = [];
    for (const [folder, entries] of listings) {
      if (isTrouble(entries)) continue;
      for (const name of IGNORE_FILES) {
        const path = joinPath(folder, name);
        const entry = entries.find((candidate) => candidate.name === name);
        if (entry?.kind === 'file') {
          if (this.stamps.get(path) !== entry.stamp) toRead.push(path);
        } else if (entry?.kind === 'unreadable') {
          update.unknown.set(folder, cannotRead(path, 'cannot be read'));
        } else if (entry?.kind === 'link' && name === '.sandpiperignore') {
          update.unknown.set(folder, cannotRead(path, 'is a link: make it a file'));
        } else {
          // Git, too, reads no rules through a link.
          this.take(path, '', listedAt, update);
        }
      }
    }
    if (toRead.length === 0) return update;
    let index = 0;
    for await (const file of this.local.read(toRead)) {
      const path = toRead[index++] ?? '';
      const text = await textOf(path, file);
      if (typeof text !== 'string') {
        update.unknown.set(parentOf(path), text);
        continue;
      }
      this.take(path, text, listedAt, update);
      if (!isTrouble(file) && !file.entry.racy && !this.emptiedAt.has(path))
        this.stamps.set(path, file.entry.stamp);
    }
    return update;
  }

  private take(path: string, text: string, listedAt: number, update: RuleUpdate): void {
    this.stamps.delete(path);
    if (text !== this.rules.textOf(path)) {
      const since = this.emptiedAt.get(path) ?? performance.now();
      if (text === '' && listedAt < since + this.settleMs) {
        this.emptiedAt.set(path, since);
        return;
      }
      this.rules.setText(path, text);
      update.changed.add(parentOf(path));
    }
    this.emptiedAt.delete(path);
  }
}
