// Real Files, bent in one way each.
import { isTrouble, type Change, type Files } from '../../extension/sandbox/files';
import { canHold } from '../../extension/files/names';

export interface Moment {
  call: 'scan' | 'stat' | 'read' | 'apply' | 'flush';
  /** `item` comes before each listing, file or change. */
  at: 'start' | 'item' | 'end';
  paths: readonly string[];
}

/** Calls `hook` at every moment at which a call could fail, or the world could change under it. */
export function observed(files: Files, hook: (moment: Moment) => unknown): Files {
  async function* streamed<T>(call: Moment['call'], paths: readonly string[], items: () => AsyncIterable<T>) {
    await hook({ call, at: 'start', paths });
    try {
      for await (const item of items()) {
        await hook({ call, at: 'item', paths: [] });
        yield item;
      }
    } finally {
      await hook({ call, at: 'end', paths: [] });
    }
  }
  async function around<T>(call: Moment['call'], paths: readonly string[], work: () => Promise<T>) {
    await hook({ call, at: 'start', paths });
    const result = await work();
    await hook({ call, at: 'end', paths: [] });
    return result;
  }
  async function* each(changes: Iterable<Change> | AsyncIterable<Change>) {
    for await (const change of changes) {
      await hook({ call: 'apply', at: 'item', paths: [change.path] });
      yield change;
    }
  }
  return {
    scan: (folders) => streamed('scan', folders, () => files.scan(folders)),
    read: (paths) => streamed('read', paths, () => files.read(paths)),
    stat: (paths) => around('stat', paths, () => files.stat(paths)),
    apply: (changes) => around('apply', [], () => files.apply(each(changes))),
    flush: () => around('flush', [], () => files.flush()),
    watch: files.watch?.bind(files),
    patches: files.patches,
  };
}

/** Notes every call, and every path that was listed, read or changed. */
export function recorder() {
  const calls: string[] = [];
  const paths = { scan: [], stat: [], read: [], apply: [], flush: [] } as Record<Moment['call'], string[]>;
  const wrap = (files: Files) =>
    observed(files, (moment) => {
      if (moment.at === 'start') calls.push(moment.call);
      for (const path of moment.paths) paths[moment.call].push(path);
    });
  const clear = () => [calls, ...Object.values(paths)].forEach((list) => (list.length = 0));
  return { calls, paths, wrap, clear };
}

/** Whatever `isDenied` says cannot be listed or read. It works for root too, unlike a mode. */
export function denying(files: Files, isDenied: (path: string) => boolean): Files {
  return {
    ...files,
    async *scan(folders) {
      for await (const part of files.scan(folders)) {
        yield isDenied(part.folder) ? { folder: part.folder, problem: 'denied' } : part;
      }
    },
    async *read(paths) {
      let index = 0;
      for await (const file of files.read(paths))
        yield isDenied(paths[index++]) ? { problem: 'denied' } : file;
    },
  };
}

/** Finds an entry under any spelling, as macOS does. As `windows`, it has reserved names and no executable bit. */
export function foldingDisk(files: Files, kind: 'macos' | 'windows'): Files {
  const key = (name: string) => (kind === 'macos' ? name.normalize('NFD') : name).toLowerCase();
  const shown = <T extends object>(entry: T) =>
    kind === 'windows' && 'executable' in entry ? { ...entry, executable: undefined } : entry;

  async function resolve(path: string) {
    let found = '';
    for (const name of path.split('/').filter(Boolean)) {
      let spelling = name;
      for await (const part of files.scan([found])) {
        if (!isTrouble(part))
          spelling = part.entries.find((entry) => key(entry.name) === key(name))?.name ?? spelling;
      }
      found = found ? `${found}/${spelling}` : spelling;
    }
    return found;
  }

  return {
    async *scan(folders) {
      for (const folder of folders) {
        for await (const part of files.scan([await resolve(folder)])) {
          yield isTrouble(part) ? { ...part, folder } : { folder, entries: part.entries.map(shown) };
        }
      }
    },
    stat: async (paths) => (await files.stat(await Promise.all(paths.map(resolve)))).map(shown),
    async *read(paths) {
      for await (const file of files.read(await Promise.all(paths.map(resolve)))) {
        yield isTrouble(file) ? file : { ...file, entry: shown(file.entry) };
      }
    },
    async apply(changes) {
      const answers = [];
      for await (const change of changes) {
        const [answer] = canHold(change.path, kind === 'windows' ? 'windows' : 'posix')
          ? await files.apply([{ ...shown(change), path: await resolve(change.path) }])
          : [{ problem: 'bad-name' }];
        answers.push('entry' in answer ? { entry: shown(answer.entry) } : answer);
      }
      return answers;
    },
    flush: () => files.flush(),
  };
}
