// The two ends of a copy, and finding what a path names at either.
import { realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { createDiskFiles } from '../../../files/disk-files';
import { allowHostOf } from '../../../sandbox/electron';
import { explainProblem, SandpiperError } from '../../../sandbox/errors';
import { isTrouble, type Entry, type Files } from '../../../sandbox/files';
import { isWorkspacePath, joinPath } from '../../../sandbox/paths';
import type { Side } from '../../../sandbox/sync';
import { untrustedFiles } from '../../../sync/scan/untrusted-files';
import type { SandboxSession } from '../../contract/session';

const MAX_HOPS = 40;

export interface Place {
  files: Files;
  /** In `files`. */
  path: string;
  /** For people. */
  location: string;
}

export interface End {
  side: Side;
  /** As in "on this computer". */
  where: string;
  paths: path.PlatformPath;
  /** It follows links. Undefined unless that is a folder which can be entered. */
  openFolder(location: string): Promise<Place | undefined>;
}

export const THIS_COMPUTER: End = {
  side: 'local',
  where: 'on this computer',
  paths: path,
  async openFolder(given) {
    allowHostOf(given);
    const location = await realpath(given).catch(() => undefined);
    if (location === undefined || !(await stat(location)).isDirectory()) return undefined;
    return { files: createDiskFiles(location), path: '', location };
  },
};

/** A relative path starts in the workspace, and `~` is the home folder. */
const ENTER = `
unset CDPATH
case $2 in '~' | '~/'*) set -- "$1" "$HOME\${2#?}" ;; /*) ;; *) set -- "$1" "$1/$2" ;; esac
workspace=$(cd -P "$1" && pwd -P) && cd -P "$2" && printf '%s\\0%s' "$workspace" "$(pwd -P)"`;

export function sandboxEnd(
  name: string,
  session: SandboxSession,
  signal: AbortSignal,
): End & { close(): void } {
  const workspace = untrustedFiles(session.files, signal);
  const opened = new Map<string, ReturnType<SandboxSession['filesAt']>>();
  return {
    side: 'sandbox',
    where: `in ${name}`,
    paths: path.posix,
    async openFolder(given) {
      if (!session.sandbox.posix) return openInWorkspace(workspace, name, given);
      const { code, stdout } = await session.control(['sh', '-c', ENTER, 'sh', session.sandbox.root, given]);
      const [root = '', location] = stdout.toString().split('\0');
      if (code !== 0 || !location?.startsWith('/')) return undefined;
      const inside = path.posix.relative(root, location);
      if (isWorkspacePath(inside)) return { files: workspace, path: inside, location };
      const files = opened.get(location) ?? session.filesAt(location);
      opened.set(location, files);
      return { files: untrustedFiles(files, signal), path: '', location };
    },
    close: () => opened.forEach((files) => files.close?.()),
  };
}

async function openInWorkspace(files: Files, name: string, given: string): Promise<Place | undefined> {
  const location = path.posix.normalize(given).replace(/(?<=.)\/$/, '');
  const inside = location === '.' ? '' : location;
  if (!isWorkspacePath(inside))
    throw new SandpiperError(
      'unsupported',
      `${name} has no POSIX shell, so only its workspace can be reached.`,
    );
  const [entry] = await files.stat([inside]);
  return entry && !isTrouble(entry) && entry.kind === 'folder'
    ? { files, path: inside, location }
    : undefined;
}

function childOf(end: End, folder: Place, name: string): Place {
  return { ...folder, path: joinPath(folder.path, name), location: end.paths.join(folder.location, name) };
}

/** A link that is named itself is followed. */
export async function findSource(end: End, given: string): Promise<Place & { entry: Entry }> {
  const { paths } = end;
  const refusal = (why: string) => new SandpiperError('not-found', `${given} ${why} ${end.where}.`);
  const seen = new Set<string>();
  for (let location = given; seen.size < MAX_HOPS && !seen.has(location);) {
    seen.add(location);
    const folder = await end.openFolder(location);
    const parent = folder ?? (await end.openFolder(paths.dirname(location)));
    if (!parent) throw refusal(explainProblem('absent'));
    const place = folder ?? childOf(end, parent, paths.basename(location));
    const [entry] = await place.files.stat([place.path]);
    if (!entry || isTrouble(entry)) throw refusal(explainProblem(entry?.problem ?? 'failed'));
    if (entry.kind === 'file' || entry.kind === 'folder') return { ...place, entry };
    if (entry.kind !== 'link') throw refusal('is not a file that can be read');
    location = paths.isAbsolute(entry.target) ? entry.target : paths.join(parent.location, entry.target);
  }
  throw refusal('is a link that leads in a circle');
}

/** As with cp: into a folder that exists, and otherwise under the name that is given. Without `name`, the folder itself. */
export async function findTarget(
  end: End,
  given: string,
  name: string | undefined,
  isFile: boolean,
): Promise<Place> {
  const { paths } = end;
  const folder = await end.openFolder(given);
  if (folder) return name === undefined ? folder : childOf(end, folder, name);
  const mustBeFolder = isFile && (given.endsWith('/') || given.endsWith(paths.sep));
  const parent = mustBeFolder ? undefined : await end.openFolder(paths.dirname(given));
  if (parent) return childOf(end, parent, paths.basename(given));
  const missing = mustBeFolder ? given : paths.dirname(given);
  throw new SandpiperError('not-found', `There is no folder ${missing} ${end.where}. Make it first.`);
}
