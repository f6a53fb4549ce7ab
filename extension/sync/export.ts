// Copies files out of a sandbox, ignored ones too, into a folder that the caller has made.
import { explainProblem, SandpiperError } from '../sandbox/errors';
import {
  isTrouble,
  type Change,
  type Entry,
  type FileEntry,
  type Files,
  type Trouble,
} from '../sandbox/files';
import { ancestorsOf, checkedPath, joinPath, nameOf } from '../sandbox/paths';
import type { SkippedPath } from '../sandbox/sync';
import { printable } from '../sandbox/text';
import { copyOut } from './apply/copy-out';
import { DiskRoom, type DiskSpace } from './policy/disk-room';
import { DEFAULT_LIMITS, tooManyFiles } from './policy/limits';
import { isGitName } from './policy/names';
import { Protection } from './policy/protection';
import { listSide } from './scan/scan';
import { untrustedFiles } from './scan/untrusted-files';
import type { Seen, SeenLink } from './state/entries';
import { depthOf, PathTable } from './state/path-table';

/** Less than sync leaves, since the user has asked for these files. */
export const RESERVE_BYTES = 128 * 2 ** 20;

/** Under its own name, git would adopt a repository's hooks and configuration. Under this one, it can be cloned. */
export function inertPath(path: string): string {
  return path
    .split('/')
    .map((name) => (isGitName(name) ? 'sandbox.git' : name))
    .join('/');
}

export interface ExportOptions {
  signal?: AbortSignal;
  /**
   * The originals are about to go. So a link that must not or cannot travel is saved as a file that holds its target, whatever
   * else has content and is left out has failed, and a path that is gone already is no error.
   */
  lastChance?: boolean;
  /** That of the folder's disk. Without it, files are copied until the disk is full. */
  diskSpace?: () => DiskSpace;
}

export interface Exported {
  files: number;
  skipped: SkippedPath[];
  failed: SkippedPath[];
  /** Where each `.git` folder arrived. */
  repositories: string[];
  linksAsText: string[];
}

export async function exportFiles(
  sandbox: Files,
  to: Files,
  paths: string[] | undefined,
  {
    signal = new AbortController().signal,
    lastChance = false,
    diskSpace = () => ({ freeBytes: 0, totalBytes: 0 }),
  }: ExportOptions = {},
): Promise<Exported> {
  const from = untrustedFiles(sandbox, signal);
  const { maxFiles, maxDepth } = DEFAULT_LIMITS;
  const skipped: SkippedPath[] = [];
  const skip = (path: string, reason: string) => void skipped.push({ path, side: 'sandbox', reason });
  const failed: SkippedPath[] = [];
  const onFailed = (path: string, reason: string) => void failed.push({ path, side: 'sandbox', reason });
  const fail = (path: string, { problem }: Trouble) => onFailed(path, explainProblem(problem));
  const leaveOut = lastChance ? onFailed : skip;
  const found = new PathTable<Seen>();

  /** Returns the paths where the change was made. */
  async function apply(
    changes: Iterable<Change> | AsyncIterable<Change>,
    onTrouble: (path: string, trouble: Trouble) => void = fail,
  ): Promise<string[]> {
    const sent: string[] = [];
    async function* noted() {
      for await (const change of changes) {
        sent.push(change.path);
        yield { ...change, path: inertPath(change.path) };
      }
    }
    const answers = await to.apply(noted());
    return sent.filter((path, index) => {
      const answer = answers[index] ?? { problem: 'failed' };
      if (isTrouble(answer)) onTrouble(path, answer);
      return !isTrouble(answer);
    });
  }

  const room = new DiskRoom(diskSpace, RESERVE_BYTES);
  const mkdir = (path: string, entry: Entry | Trouble | undefined): Change => ({
    op: 'mkdir',
    path,
    private: entry && 'private' in entry && entry.private,
  });

  const asked = new Set(paths?.map(checkedPath));
  const tops = asked.has('')
    ? []
    : [...asked].filter((path) => !ancestorsOf(path).some((folder) => asked.has(folder)));
  let level = (tops.length > 0 ? await from.stat(tops) : []).flatMap((entry, index): [string, Entry][] => {
    const path = tops[index] ?? '';
    if (!isTrouble(entry)) return [[path, entry]];
    if (lastChance && entry.problem !== 'absent') fail(path, entry);
    if (lastChance) return [];
    throw new SandpiperError(
      'not-found',
      `"${printable(path)}" ${explainProblem(entry.problem)} in the sandbox.`,
    );
  });
  const above = [...new Set(level.flatMap(([path]) => ancestorsOf(path).reverse()))];
  const aboveEntries = above.length > 0 ? await from.stat(above) : [];
  await apply(above.map((path, index) => mkdir(path, aboveEntries[index])));

  let files = 0;
  for (let folders = tops.length > 0 ? [] : ['']; level.length > 0 || folders.length > 0;) {
    for (const [folder, entries] of await listSide(from, 'sandbox', folders, maxFiles, signal)) {
      if (isTrouble(entries) && folder === '') {
        throw new SandpiperError('failed', `The sandbox's workspace ${explainProblem(entries.problem)}.`);
      }
      if (isTrouble(entries)) fail(folder, entries);
      else for (const entry of entries) level.push([joinPath(folder, entry.name), entry]);
    }
    const wanted = { files: new Map<string, FileEntry>(), folders: [] as Change[] };
    for (const [path, entry] of level) {
      if (entry.kind === 'special') skip(path, 'is a socket, a device or a pipe, which holds nothing');
      else if (entry.kind === 'unreadable') leaveOut(path, 'is not a file that can be read');
      else if (depthOf(path) > maxDepth) leaveOut(path, 'lies too deep');
      else {
        found.set(path, entry);
        if (entry.kind === 'file') wanted.files.set(path, entry);
        else if (entry.kind === 'folder') wanted.folders.push(mkdir(path, entry));
      }
    }
    if (found.size + skipped.length + failed.length > maxFiles) throw tooManyFiles('sandbox', maxFiles);
    files += await copyOut(wanted.files, { from, apply, room, onFailed });
    folders = await apply(wanted.folders);
    level = [];
  }

  const protection = new Protection({ local: new PathTable(), sandbox: found });
  const links: Change[] = [];
  const refused = new Map<string, string>();
  const repositories = [];
  for (const [path, entry] of found.below()) {
    if (entry.kind === 'folder' && isGitName(nameOf(path))) repositories.push(inertPath(path));
    if (entry.kind !== 'link') continue;
    const refusal = protection.linkRefusal(path, entry.target, 'sandbox');
    if (refusal) refused.set(path, refusal);
    else links.push({ op: 'link', path, guard: 'absent', target: entry.target });
  }
  const made = await apply(links, (path, trouble) => {
    if (trouble.problem === 'no-links') refused.set(path, explainProblem(trouble.problem));
    else fail(path, trouble);
  });
  const texts: Change[] = [];
  for (const [path, reason] of refused) {
    const text = Buffer.from(`${(found.get(path) as SeenLink).target}\n`);
    if (lastChance) texts.push({ op: 'write', path, guard: 'absent', size: text.length, content: [text] });
    else skip(path, reason);
  }
  const linksAsText = (texts.length > 0 ? await apply(texts) : []).map(inertPath);
  files += made.length + linksAsText.length;
  await to.flush();
  signal.throwIfAborted();
  return { files, skipped, failed, repositories, linksAsText };
}
