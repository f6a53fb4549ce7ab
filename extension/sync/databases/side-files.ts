// Tells a database's side files from files that merely have such a name, and what state they leave it in.
import { FileError } from '../../sandbox/errors';
import {
  isTrouble,
  type Content,
  type Entry,
  type FileEntry,
  type Files,
  type Trouble,
} from '../../sandbox/files';
import { isFile } from '../state/entries';
import {
  type Commits,
  LARGEST_PAGE,
  readCommits,
  SMALLEST_PAGE,
  startsHotJournal,
  startsLog,
  startsLogIndex,
} from './sqlite';

/** SQLite's three, and DuckDB's log. */
export const SIDE_SUFFIXES = ['-wal', '-shm', '-journal', '.wal'];
/** A log's pages are held in memory while they are applied. */
const MAX_LOG_BYTES = 128 * 2 ** 20;
const HEAD_BYTES = 16;

type State =
  /** It holds nothing that its database needs. */
  | { kind: 'idle' }
  /** It holds commits, after which its database has this size. */
  | { kind: 'log'; size: number }
  /** Only the database's own program can make the two one. */
  | { kind: 'unfinished' }
  | { kind: 'changing' };

export interface SideFile {
  path: string;
  entry: FileEntry;
  state: State;
}

/** A database's file, if it is there, and at least in name its side files. */
export interface Unit {
  main: Entry | Trouble | undefined;
  sides: SideFile[];
}

export function databaseOf(path: string): string | undefined {
  const suffix = SIDE_SUFFIXES.find((one) => path.endsWith(one));
  const database = suffix && path.slice(0, -suffix.length);
  return database && !database.endsWith('/') ? database : undefined;
}

export function hasDatabaseSize({ size }: { size: number }): boolean {
  return size % SMALLEST_PAGE === 0;
}

export function mayBeDatabase(entry: Entry | Trouble | undefined): entry is FileEntry {
  return isFile(entry) && hasDatabaseSize(entry);
}

export function logOf({ main, sides }: Unit): SideFile | undefined {
  // SQLite itself discards the log of an empty file.
  return mayBeDatabase(main) && main.size > 0 ? sides.find(({ state }) => state.kind === 'log') : undefined;
}

/** A log may claim any size. SQLite, too, takes it for corrupt if that is more than both files and a page hold. */
function isBelievable(state: State, log: FileEntry, main: Unit['main']): boolean {
  if (state.kind !== 'log' || !mayBeDatabase(main) || main.size === 0) return true;
  return state.size <= main.size + log.size + LARGEST_PAGE;
}

/** The first bytes, and the content as if they had not been read. */
export async function peek(content: Content): Promise<{ head: Buffer; content: Content }> {
  const rest = (async function* () {
    yield* content;
  })();
  let start = Buffer.alloc(0);
  for (let next; start.length < HEAD_BYTES && !(next = await rest.next()).done;)
    start = Buffer.concat([start, next.value]);
  async function* whole() {
    if (start.length > 0) yield start;
    yield* rest;
  }
  return { head: start.subarray(0, HEAD_BYTES), content: whole() };
}

export class SideFiles {
  private readonly states = new Map<string, { key: string; state: State | undefined }>();

  constructor(private readonly files: Files) {}

  /** Leaves out the candidates that are ordinary files. */
  async unitOf(main: Unit['main'], candidates: Iterable<[string, FileEntry]>): Promise<Unit> {
    const sides: SideFile[] = [];
    for (const [path, entry] of candidates) {
      const key = `${mayBeDatabase(main) && main.size > 0} ${mayBeDatabase(main)} ${entry.stamp}`;
      const known = this.states.get(path);
      const state = known?.key === key ? known.state : await this.stateOf(path, entry, main);
      if (!entry.racy && state?.kind !== 'changing') this.states.set(path, { key, state });
      if (state)
        sides.push({ path, entry, state: isBelievable(state, entry, main) ? state : { kind: 'unfinished' } });
    }
    return { main, sides };
  }

  commitsIn({ path, entry }: SideFile): Promise<Commits | undefined> {
    return this.reading(path, entry, readCommits);
  }

  private async stateOf(path: string, entry: FileEntry, main: Unit['main']): Promise<State | undefined> {
    const isBeside = mayBeDatabase(main);
    if (path.endsWith('.wal')) return isBeside && main.size > 0 ? { kind: 'unfinished' } : undefined;
    if (entry.size === 0) return isBeside ? { kind: 'idle' } : undefined;
    try {
      return await this.reading(path, entry, async (unread): Promise<State | undefined> => {
        const { head, content } = await peek(unread);
        if (path.endsWith('-wal') && startsLog(head)) {
          if (entry.size > MAX_LOG_BYTES) return { kind: 'unfinished' };
          const commits = await readCommits(content);
          return commits ? { kind: 'log', size: commits.size } : { kind: 'idle' };
        }
        if (path.endsWith('-journal') && startsHotJournal(head)) return { kind: 'unfinished' };
        const isBlank = isBeside && (head[0] === 0 || (path.endsWith('-shm') && entry.size < 4));
        return isBlank || (path.endsWith('-shm') && startsLogIndex(head)) ? { kind: 'idle' } : undefined;
      });
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      if (!isBeside) return undefined;
      // Readers write to the index too, and nothing is ever lost with it.
      if (path.endsWith('-shm')) return { kind: 'idle' };
      return { kind: error.problem === 'changed' || error.problem === 'absent' ? 'changing' : 'unfinished' };
    }
  }

  private async reading<T>(
    path: string,
    entry: FileEntry,
    use: (content: Content) => Promise<T>,
  ): Promise<T> {
    for await (const opened of this.files.read([path])) {
      if (isTrouble(opened)) throw new FileError(opened.problem, path);
      if (opened.entry.stamp === entry.stamp && opened.entry.size === entry.size)
        return await use(opened.content);
    }
    throw new FileError('changed', path);
  }
}
