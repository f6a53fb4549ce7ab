// Follows names as a program on this computer would: through any link, also out of the folder and back in.
import { lstatSync, readdirSync, readlinkSync, type Dirent } from 'node:fs';
import path from 'node:path';
import type { Lead, Origin } from '../../sandbox/folder-context';

/** More than any system follows. */
const MAX_HOPS = 64;
/** How many folders are searched for links below one origin, nearest first. Some hold a tool's whole store. */
const MAX_FOLDERS = 200;

const SEPARATOR = process.platform === 'win32' ? /[\\/]/ : '/';

function targetOf(location: string): string | undefined {
  try {
    return lstatSync(location, { throwIfNoEntry: false })?.isSymbolicLink()
      ? readlinkSync(location)
      : undefined;
  } catch {
    return undefined;
  }
}

export function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Every place on the way, and the end, which need not exist. A circle has no end. */
function resolve(from: string, location: string): { way: string[]; end?: string } {
  const way: string[] = [];
  const names: string[] = [];
  let at = from;
  const turnTo = (target: string) => {
    const { root } = path.parse(target);
    if (root) at = path.resolve(at, root);
    names.unshift(...target.slice(root.length).split(SEPARATOR));
  };
  turnTo(location);
  for (let hops = 0, name; (name = names.shift()) !== undefined;) {
    const next = path.join(at, name);
    const target = targetOf(next);
    way.push(next);
    if (target === undefined) at = next;
    else if (++hops > MAX_HOPS) return { way };
    else turnTo(target);
  }
  return { way, end: at };
}

/** `root` has no link in it. */
export function followLinks(
  root: string,
  origins: readonly Origin[],
  isOpaque: (name: string) => boolean,
): Lead[] {
  const leads: Lead[] = [];
  const searched = new Set<string>();
  const foldsCase = process.platform === 'darwin' || process.platform === 'win32';
  const comparable = (text: string) => (foldsCase ? text.toLowerCase() : text);
  const inside = comparable(path.join(root, path.sep));
  const note = (name: string, location: string, role: Lead['role']) => {
    if (!comparable(location + path.sep).startsWith(inside)) return;
    leads.push({ name, role, path: location.slice(inside.length).split(path.sep).join('/') });
  };

  for (const origin of origins) {
    const queue = [{ ...origin, from: root }];
    let budget = MAX_FOLDERS;
    for (const { name, from, location, fileOnly } of queue) {
      const { way, end } = resolve(from, location);
      for (const place of way) note(name, place, 'way');
      if (end === undefined) continue;
      note(name, end, fileOnly ? 'file' : 'tree');
      if (fileOnly || searched.has(end) || isOpaque(path.posix.basename(name)) || budget-- <= 0) continue;
      searched.add(end);
      for (const entry of entriesIn(end)) {
        if (entry.isSymbolicLink() || entry.isDirectory())
          queue.push({ name: `${name}/${entry.name}`, from: end, location: entry.name });
      }
    }
  }
  return leads;
}
