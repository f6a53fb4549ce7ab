// Copies a sandbox's files into a new folder as they are, each database together with its side files.
import { setTimeout as sleep } from 'node:timers/promises';
import { explainProblem, type FileProblem } from '../../sandbox/errors';
import { isTrouble, type Change, type FileEntry, type Files, type Trouble } from '../../sandbox/files';
import { databaseOf, mayBeDatabase, SIDE_SUFFIXES } from '../databases/side-files';
import { roomFor, type DiskRoom } from '../policy/disk-room';
import { isFile } from '../state/entries';

/** How long to wait before each further try at a file that a program keeps writing. */
const RETRY_WAITS_MS = [25, 50, 100, 200, 400, 800];
const KEEPS_CHANGING = 'keeps changing: end the program that writes it, and try again';

export interface CopyOutSetup {
  from: Files;
  /** Returns the paths where the change was made. */
  apply: (
    changes: Iterable<Change> | AsyncIterable<Change>,
    onTrouble: (path: string, trouble: Trouble) => void,
  ) => Promise<string[]>;
  room: DiskRoom;
  onFailed: (path: string, reason: string) => void;
}

/** A file, and if it is a database its side files. They are copied as of one moment, or not at all. */
interface Unit {
  path: string;
  members: Map<string, FileEntry>;
  isDatabase: boolean;
  copied: string[];
  trouble?: { problem: FileProblem } | { refusal: string };
}

/** Returns how many files were copied. */
export async function copyOut(files: ReadonlyMap<string, FileEntry>, setup: CopyOutSetup): Promise<number> {
  const isDatabase = (path: string) => {
    const entry = files.get(path);
    return mayBeDatabase(entry) && entry.size > 0;
  };
  const isSideFile = (path: string) => {
    const database = databaseOf(path);
    return database !== undefined && isDatabase(database) && !databaseOf(database);
  };
  let left = [...files].filter(([path]) => !isSideFile(path));
  let copied = 0;
  for (let attempt = 0; left.length > 0; attempt++) {
    const waitMs = RETRY_WAITS_MS[attempt];
    const units = left.map(([path, entry]): Unit => ({
      path,
      members: new Map([[path, entry]]),
      isDatabase: isDatabase(path) && !databaseOf(path),
      copied: [],
    }));
    const databases = units.filter((unit) => unit.isDatabase);
    await findMembers(setup.from, databases);
    await copy(units, setup);
    await checkUnchanged(setup.from, databases);

    left = [];
    const spoiled: Change[] = [];
    for (const { path, members, trouble, copied: paths } of units) {
      if (!trouble) {
        copied += paths.length;
        continue;
      }
      for (const one of paths) spoiled.push({ op: 'remove', path: one, guard: 'anything' });
      const entry = members.get(path);
      if ('refusal' in trouble) setup.onFailed(path, trouble.refusal);
      else if (trouble.problem !== 'changed') setup.onFailed(path, explainProblem(trouble.problem));
      else if (entry && waitMs !== undefined) left.push([path, entry]);
      else setup.onFailed(path, KEEPS_CHANGING);
    }
    if (spoiled.length > 0)
      await setup.apply(spoiled, (path, { problem }) => setup.onFailed(path, explainProblem(problem)));
    if (left.length > 0) await sleep(waitMs);
  }
  return copied;
}

/** The database comes first: if it stays as it is from here on, any state of its log or journal belongs to it. */
async function findMembers(from: Files, databases: Unit[]): Promise<void> {
  const asked = databases.flatMap((unit) =>
    ['', ...SIDE_SUFFIXES].map((suffix) => ({ unit, path: unit.path + suffix })),
  );
  const entries = asked.length > 0 ? await from.stat(asked.map(({ path }) => path)) : [];
  for (const [index, { unit, path }] of asked.entries()) {
    const entry = entries[index];
    if (isFile(entry)) unit.members.set(path, entry);
  }
}

async function checkUnchanged(from: Files, databases: Unit[]): Promise<void> {
  const entries = databases.length > 0 ? await from.stat(databases.map(({ path }) => path)) : [];
  for (const [index, unit] of databases.entries()) {
    const entry = entries[index];
    if (!isFile(entry) || entry.stamp !== unit.members.get(unit.path)?.stamp)
      unit.trouble ??= { problem: 'changed' };
  }
}

async function copy(units: Unit[], { from, apply, room }: CopyOutSetup): Promise<void> {
  const unitOf = new Map(units.flatMap((unit) => [...unit.members.keys()].map((path) => [path, unit])));
  const refusalOf = (reason: string) => ({
    refusal: `${reason.replace(/^It /, '')}: name a folder on another disk`,
  });
  const growths = units.map(({ path, members }) => ({
    path,
    bytes: [...members.values()].reduce((sum, { size }) => sum + roomFor(size), 0),
  }));
  const refused = room.refuse(growths);
  for (const unit of units) {
    const reason = refused.get(unit.path)?.reason;
    if (reason) unit.trouble = refusalOf(reason);
  }

  const onTrouble = (path: string, { problem }: Trouble) => {
    const unit = unitOf.get(path);
    const isPassing = problem === 'changed' || problem === 'absent';
    // Readers write to the index too, and SQLite makes a new one.
    if (!unit || (isPassing && path === `${unit.path}-shm`)) return;
    unit.trouble ??= { problem: isPassing && path !== unit.path ? 'changed' : problem };
  };
  const paths = units.flatMap(({ members, trouble }) => (trouble ? [] : [...members.keys()]));
  async function* writes(): AsyncIterable<Change> {
    let index = 0;
    for await (const file of from.read(paths)) {
      const path = paths[index++] ?? '';
      const unit = unitOf.get(path);
      if (isTrouble(file)) onTrouble(path, file);
      if (isTrouble(file) || !unit) continue;
      const { size, executable } = file.entry;
      const grown = size - (unit.members.get(path)?.size ?? 0);
      const reason = room.refuse([{ path, bytes: grown > 0 ? size : 0 }]).get(path)?.reason;
      if (reason) unit.trouble = refusalOf(reason);
      else
        yield {
          op: 'write',
          path,
          guard: 'absent',
          size,
          executable,
          private: file.entry.private,
          content: file.content,
        };
    }
  }
  for (const path of paths.length > 0 ? await apply(writes(), onTrouble) : [])
    unitOf.get(path)?.copied.push(path);
}
