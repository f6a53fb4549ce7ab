// Shows sync each database as one file, which holds every committed transaction, and hides its side files.
//
// So a database is compared, copied, trashed and decided on as a unit. And a mere reader, whose last act is to move
// the log into the file, changes nothing that sync can see.
import { FileError } from '../../sandbox/errors';
import {
  asTrouble,
  isTrouble,
  type Applied,
  type Change,
  type Entry,
  type FileEntry,
  type Files,
  type NamedEntry,
  type OpenFile,
  type ScanPart,
  type Trouble,
} from '../../sandbox/files';
import { joinPath, nameOf } from '../../sandbox/paths';
import { isFile } from '../state/entries';
import { databaseOf, logOf, mayBeDatabase, peek, SIDE_SUFFIXES, SideFiles, type Unit } from './side-files';
import { checkpointed, startsDatabase } from './sqlite';

const UNFINISHED =
  'is a database whose journal or log holds unfinished work: let its program end that, or open and close it again';
const ORPHAN = 'is a side file of a database that is not there';
/** A listing that never ends must reach the caller, who has a limit for it. */
const MAX_HELD_BACK = 500_000;

/** The side files of a database that `isIgnored` are hidden unread. */
export function wholeDatabases(files: Files, isIgnored: (path: string) => boolean = () => false): Files {
  const databases = new Databases(files, isIgnored);
  return {
    scan: (folders) => databases.scan(folders),
    stat: (paths) => databases.stat(paths),
    read: (paths) => databases.read(paths),
    apply: (changes) => databases.apply(changes),
    flush: () => files.flush(),
    watch: files.watch?.bind(files),
    patches: files.patches,
  };
}

function shown(unit: Unit): Entry | Trouble | undefined {
  const { main, sides } = unit;
  if (!mayBeDatabase(main)) return main;
  if (sides.some(({ state }) => state.kind === 'unfinished'))
    return { kind: 'unreadable', reason: UNFINISHED };
  if (sides.some(({ state }) => state.kind === 'changing')) return { ...main, stamp: '', racy: true };
  const log = logOf(unit);
  if (log?.state.kind !== 'log') return main;
  const { entry } = log;
  return {
    ...main,
    size: log.state.size,
    stamp: `${main.stamp}+${entry.stamp}`,
    racy: main.racy || entry.racy,
    mtimeMs: Math.max(main.mtimeMs, entry.mtimeMs),
  };
}

function shownFile(unit: Unit): FileEntry | undefined {
  const entry = shown(unit);
  return mayBeDatabase(entry) && entry.stamp !== '' ? entry : undefined;
}

class Databases {
  private readonly sideFiles: SideFiles;
  /** The paths that had side files when they were last looked at. */
  private readonly known = new Set<string>();

  constructor(
    private readonly files: Files,
    private readonly isIgnored: (path: string) => boolean,
  ) {
    this.sideFiles = new SideFiles(files);
  }

  async *scan(folders: readonly string[]): AsyncGenerator<ScanPart> {
    const heldBack = new Map<string, NamedEntry[]>();
    let room = MAX_HELD_BACK;
    for await (const part of this.files.scan(folders)) {
      if (isTrouble(part)) {
        yield part;
        continue;
      }
      const entries = part.entries.filter((entry) => {
        if (entry.kind !== 'file' || !(databaseOf(entry.name) || mayBeDatabase(entry)) || room-- <= 0)
          return true;
        if (!heldBack.get(part.folder)?.push(entry)) heldBack.set(part.folder, [entry]);
        return false;
      });
      yield { folder: part.folder, entries };
    }
    for (const [folder, entries] of heldBack) yield { folder, entries: await this.united(folder, entries) };
  }

  private async united(folder: string, entries: NamedEntry[]): Promise<NamedEntry[]> {
    const candidates = new Map<string, [string, FileEntry][]>();
    for (const entry of entries) {
      const name = databaseOf(entry.name);
      if (name && entry.kind === 'file')
        candidates.set(name, [...(candidates.get(name) ?? []), [joinPath(folder, entry.name), entry]]);
    }
    if (candidates.size === 0) return entries;
    const byName = new Map<string, Entry | Trouble | undefined>(entries.map((entry) => [entry.name, entry]));
    for (const [name, sides] of candidates) {
      const [path, main] = [joinPath(folder, name), byName.get(name)];
      const unit: Unit =
        mayBeDatabase(main) && this.isIgnored(path)
          ? {
              main,
              sides: sides.map(([side, entry]) => ({ path: side, entry, state: { kind: 'changing' } })),
            }
          : await this.sideFiles.unitOf(main, sides);
      this.note(path, unit);
      byName.set(name, shown(unit));
      for (const side of unit.sides)
        byName.set(
          nameOf(side.path),
          mayBeDatabase(main) ? undefined : { kind: 'unreadable', reason: ORPHAN },
        );
    }
    return entries.flatMap(({ name }) => {
      const entry = byName.get(name);
      return entry && !isTrouble(entry) ? { ...entry, name } : [];
    });
  }

  async stat(paths: readonly string[]): Promise<(Entry | Trouble)[]> {
    const answers = await this.files.stat(paths);
    const doubtful = paths.filter((path, index) => {
      const answer = answers[index];
      return (
        mayBeDatabase(answer) || (path !== '' && answer && isTrouble(answer) && answer.problem === 'absent')
      );
    });
    const units = await this.examine(doubtful);
    return answers.map((answer, index) => {
      const unit = units.get(paths[index] ?? '');
      return (unit && shown(unit)) ?? answer;
    });
  }

  /** The file comes last: if it still is what was read, then it was so beside these side files. */
  private async examine(paths: string[]): Promise<Map<string, Unit>> {
    const units = new Map<string, Unit>();
    if (paths.length === 0) return units;
    const asked = paths.flatMap((path) => [...SIDE_SUFFIXES.map((suffix) => path + suffix), path]);
    const answers = await this.files.stat(asked);
    for (const [index, path] of paths.entries()) {
      const start = index * (SIDE_SUFFIXES.length + 1);
      const candidates = SIDE_SUFFIXES.flatMap((suffix, offset): [string, FileEntry][] => {
        const entry = answers[start + offset];
        return isFile(entry) ? [[path + suffix, entry]] : [];
      });
      const unit = await this.sideFiles.unitOf(answers[start + SIDE_SUFFIXES.length], candidates);
      this.note(path, unit);
      units.set(path, unit);
    }
    return units;
  }

  private async unitAt(path: string): Promise<Unit> {
    return (await this.examine([path])).get(path) ?? { main: undefined, sides: [] };
  }

  private note(path: string, { sides }: Unit): void {
    if (sides.length > 0) this.known.add(path);
    else this.known.delete(path);
  }

  async *read(paths: readonly string[]): AsyncGenerator<OpenFile | Trouble> {
    let index = 0;
    for await (const opened of this.files.read(paths)) {
      const path = paths[index++] ?? '';
      const isPlain = isTrouble(opened) || opened.entry.size === 0 || !mayBeDatabase(opened.entry);
      yield isPlain ? opened : await this.whole(path, opened).catch(asTrouble);
    }
  }

  /** A journal may have come and the file been half written since the scan, so every database is examined. */
  private async whole(path: string, opened: OpenFile): Promise<OpenFile> {
    const { head, content } = await peek(opened.content);
    if (!this.known.has(path) && !startsDatabase(head)) return { entry: opened.entry, content };
    const unit = await this.unitAt(path);
    const [entry, log] = [shownFile(unit), logOf(unit)];
    if (!entry || !mayBeDatabase(unit.main) || unit.main.stamp !== opened.entry.stamp)
      throw new FileError('changed', path);
    if (!log) return { entry: opened.entry, content };
    const commits = await this.sideFiles.commitsIn(log);
    if (commits?.size !== entry.size) throw new FileError('changed', path);
    return { entry, content: checkpointed(content, commits) };
  }

  async apply(changes: Iterable<Change> | AsyncIterable<Change>): Promise<(Applied | Trouble)[]> {
    const { known, files } = this;
    if (known.size === 0) return files.apply(changes);
    const source = (async function* () {
      yield* changes;
    })();
    let answers: (Applied | Trouble)[] = [];
    try {
      for (;;) {
        const stoppedAt: Change[] = [];
        const others = async function* () {
          for (let next; stoppedAt.length === 0 && !(next = await source.next()).done;) {
            if (known.has(next.value.path)) stoppedAt.push(next.value);
            else yield next.value;
          }
        };
        answers = answers.concat(await files.apply(others()));
        if (!stoppedAt[0]) return answers;
        answers.push(await this.applyToUnit(stoppedAt[0]).catch(asTrouble));
      }
    } finally {
      await source.return();
    }
  }

  /** After each of these steps the unit holds its old version or its new one, and no log ever meets another file. */
  private async applyToUnit(change: Change): Promise<Applied | Trouble> {
    const { path } = change;
    if (!('guard' in change) && change.op !== 'probe') return this.applyOne(change);
    const unit = await this.unitAt(path);
    const members = [path, ...unit.sides.map((side) => side.path)];
    const probes = await this.files.apply(members.map((member) => ({ op: 'probe', path: member })));
    const busy = probes.find((answer) => isTrouble(answer) && answer.problem === 'busy');
    if (busy || change.op === 'probe') return busy ?? {};

    let { guard } = change;
    const log = logOf(unit);
    if (mayBeDatabase(unit.main)) {
      const entry = shownFile(unit);
      if (!entry || guard === 'absent' || (guard !== 'anything' && guard.stamp !== entry.stamp))
        return { problem: 'changed' };
      guard = { stamp: log ? await this.checkpoint(path, entry, unit.main) : unit.main.stamp };
    }
    for (const side of unit.sides) {
      if (side === log || side.state.kind === 'idle')
        await this.applyOne({ op: 'remove', path: side.path, guard: { stamp: side.entry.stamp } });
      // It may be the only copy of something. Under this name it neither travels nor is applied.
      else
        await this.applyOne({
          op: 'move',
          path: side.path,
          to: `${side.path}.${Date.now()}~`,
          overwrite: false,
        });
    }
    return this.applyOne({ ...change, guard } as Change);
  }

  /** Replaces the file with one that needs no log, and to which that log would do nothing. Returns its stamp. */
  private async checkpoint(path: string, expected: FileEntry, { stamp }: FileEntry): Promise<string> {
    for await (const opened of this.read([path])) {
      if (isTrouble(opened) || opened.entry.stamp !== expected.stamp) break;
      const { entry, content } = opened;
      const written = await this.applyOne({ op: 'write', path, guard: { stamp }, size: entry.size, content });
      await this.files.flush();
      return written.entry?.stamp ?? '';
    }
    throw new FileError('changed', path);
  }

  private async applyOne(change: Change): Promise<Applied> {
    const [answer = { problem: 'failed' as const }] = await this.files.apply([change]);
    if (isTrouble(answer)) throw new FileError(answer.problem, change.path);
    return answer;
  }
}
