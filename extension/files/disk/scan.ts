import { isUtf8 } from 'node:buffer';
import { readdirSync } from 'node:fs';
import { sep } from 'node:path';
import { hasCode } from '../../sandbox/errors';
import type { Entry, NamedEntry, ScanPart, Trouble } from '../../sandbox/files';
import { entryAt, identifiedFolder } from './entries';
import type { VolumeTraits } from './volume';
import { troubleOf, type Walk } from './walk';

const ENTRIES_PER_PART = 500;

export async function* scanFolders(walk: Walk, folders: readonly string[]): AsyncGenerator<ScanPart> {
  for (const folder of folders) {
    try {
      const { traits } = walk;
      const { names, garbled } = list(walk.enter(folder));
      if (garbled.length > 0)
        yield { folder, entries: garbled.map((name) => ({ kind: 'unreadable', name })) };
      let done = 0;
      do {
        if (walk.shouldYield) await walk.yield();
        const part = names.slice(done, (done += ENTRIES_PER_PART));
        yield { folder, entries: describe(walk.enter(folder), part, traits) };
      } while (done < names.length);
    } catch (error) {
      yield { folder, ...troubleOf(error) };
    }
  }
}

function list(location: string): { names: string[]; garbled: string[] } {
  const decoded = readdirSync(location);
  if (!decoded.some((name) => name.includes('\ufffd'))) return { names: decoded, garbled: [] };
  const raw = readdirSync(location, 'buffer');
  const names = raw.filter((name) => isUtf8(name)).map(String);
  const garbled = new Set(raw.map(String));
  for (const name of names) garbled.delete(name);
  return { names, garbled: [...garbled] };
}

function describe(location: string, names: string[], traits: VolumeTraits): NamedEntry[] {
  const entries: NamedEntry[] = [];
  for (const name of names) {
    try {
      entries.push(Object.assign(entryAt(location + sep + name, traits), { name }));
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) entries.push({ kind: 'unreadable', name });
    }
  }
  return entries;
}

export async function statPaths(walk: Walk, paths: readonly string[]): Promise<(Entry | Trouble)[]> {
  const answers: (Entry | Trouble)[] = [];
  for (const path of paths) {
    if (walk.shouldYield) await walk.yield();
    try {
      const entry = path === '' ? undefined : entryAt(walk.locate(path), walk.traits);
      answers.push(entry && entry.kind !== 'folder' ? entry : identifiedFolder(walk.enter(path)));
    } catch (error) {
      answers.push(troubleOf(error));
    }
  }
  return answers;
}
