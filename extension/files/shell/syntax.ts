import { createHash } from 'node:crypto';
import { type FileProblem, SandpiperError } from '../../sandbox/errors';
import { canHold } from '../names';

const MAX_NAME_BYTES = 255;

/** Nothing at all is special between single quotes, in any shell. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** A workspace path as the scripts spell it, which no tool can take for an option. */
function dotted(path: string): string {
  return path === '' ? '.' : `./${path}`;
}

export function word(path: string): string {
  return quote(dotted(path));
}

export function isUsable(path: string): boolean {
  return canHold(path, 'posix') && path.split('/').every((name) => Buffer.byteLength(name) <= MAX_NAME_BYTES);
}

/** Guards against damage on the way, not against the sandbox. BusyBox often lacks `cksum`. */
export function checksum(bytes: Uint8Array | string): string {
  return createHash('md5').update(bytes).digest('hex');
}

export const DEFINE_SUM = 'sum() { if command -v md5sum >/dev/null; then md5sum; else md5 -q; fi; }';

const MESSAGES: readonly (readonly [RegExp, FileProblem])[] = [
  [/No space left on device|Dis[ck] quota exceeded|Quota exceeded|File too large/, 'full'],
  [/Permission denied|Operation not permitted|Read-only file system/, 'denied'],
  [/Directory not empty/, 'not-empty'],
  [/File exists/, 'exists'],
  [/Not a directory/, 'not-folder'],
  [/File ?name too long/, 'bad-name'],
  [/No such file or directory|Directory nonexistent|nonexistent directory/, 'absent'],
];

/** What a tool's complaint, in the C locale, comes to. */
export function problemIn(message: string): FileProblem {
  return MESSAGES.find(([pattern]) => pattern.test(message))?.[1] ?? 'failed';
}

export function invalidAnswer(what: string): SandpiperError {
  return new SandpiperError(
    'damaged',
    `The sandbox sent ${what}. It was not used. Try again, or restart the sandbox.`,
  );
}

export function* slices<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

export function split(bytes: Buffer, separator: string): Buffer[] {
  const parts: Buffer[] = [];
  let start = 0;
  for (let end; (end = bytes.indexOf(separator, start)) >= 0; start = end + separator.length) {
    parts.push(bytes.subarray(start, end));
  }
  return [...parts, bytes.subarray(start)];
}
