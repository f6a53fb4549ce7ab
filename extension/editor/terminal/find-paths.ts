import { posix } from 'node:path';

export interface PathMention {
  start: number;
  length: number;
  path: string;
  line?: number;
  column?: number;
}

/** Longer lines are data, and each mention costs a look at a disk. */
const MAX_LINE = 2000;
const MAX_MENTIONS = 20;

const BARE = String.raw`(?<bare>[^\s"'\x60:,;()[\]{}<>|=]+)`;
const QUOTED = String.raw`(?<!\w)(?<quote>["'])(?<quoted>[^"':]+)\k<quote>`;
/** `:3:7` from most tools, `(3,7)` from tsc, `, line 3` from Python and `: line 3` from bash. */
const POSITION = String.raw`(?:(?::|\(|[,:] line )(?<line>\d+)(?:[:,](?<column>\d+))?(?<close>\))?)?`;
const MENTION = new RegExp(`(?:${QUOTED}|${BARE})${POSITION}`, 'g');

/** What could be a file's path in one line of output. Only a look at the disk can tell. */
export function findPaths(text: string): PathMention[] {
  if (text.length > MAX_LINE) return [];
  const withoutUrls = text.replace(/\bfile:\/\/|\b\w+:\/\/\S+/g, (url) => ' '.repeat(url.length));
  const mentions: PathMention[] = [];
  for (const { 0: whole, index: start, groups = {} } of withoutUrls.matchAll(MENTION)) {
    const { quoted, bare = '', line, column, close } = groups;
    const path = quoted ?? bare.replace(/(?<![.!?])[.!?]+$/, '');
    if (line === undefined) {
      if (/[./]/.test(path)) mentions.push({ start: quoted ? start + 1 : start, length: path.length, path });
      continue;
    }
    const length = close && !whole.includes('(') ? whole.length - 1 : whole.length;
    mentions.push({ start, length, path, line: Number(line), column: column ? Number(column) : undefined });
  }
  return mentions.slice(0, MAX_MENTIONS);
}

/** The workspace path that a mention means in a shell at `cwd`, unless it leads out of the workspace. */
export function workspacePathOf(mention: string, root: string, cwd: string): string | undefined {
  const path = posix.relative(root, posix.resolve(cwd, mention));
  return path === '' || path === '..' || path.startsWith('../') ? undefined : path;
}
