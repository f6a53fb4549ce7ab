// A change in the format of `git diff --binary`, which `git apply` takes.
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import type { EntryKind } from '../../sandbox/sync';
import { unifiedDiff } from '../../sandbox/unified-diff';
import { bytesOf, type FileChange, type FileVersion } from './change';

/** Git knows no folders: they come and go with what they hold. */
const MODES: Partial<Record<EntryKind, string>> = { file: '100644', executable: '100755', link: '120000' };
const ABSENT: FileVersion = { kind: 'absent', content: new Uint8Array() };
const BASE85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
const BINARY_LINE_BYTES = 52;

/** Empty for a change that a patch cannot express, which is a folder's. */
export function gitPatch({ path, before, after }: FileChange): Buffer {
  const changesType = (before.kind === 'link') !== (after.kind === 'link');
  const lines = changesType
    ? section(path, before, ABSENT).concat(section(path, ABSENT, after))
    : section(path, before, after);
  return Buffer.from(lines.map((line) => `${line}\n`).join(''), 'latin1');
}

function section(path: string, before: FileVersion, after: FileVersion): string[] {
  const [oldMode, newMode] = [MODES[before.kind], MODES[after.kind]];
  const isSame = Buffer.compare(before.content, after.content) === 0;
  if (oldMode === newMode && isSame) return [];
  const [oldName, newName] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const head = [`diff --git ${oldName} ${newName}`];
  if (!oldMode) head.push(`new file mode ${newMode}`);
  else if (!newMode) head.push(`deleted file mode ${oldMode}`);
  else if (oldMode !== newMode) head.push(`old mode ${oldMode}`, `new mode ${newMode}`);
  if (oldMode && newMode && isSame) return head;
  head.push(`index ${blobId(before)}..${blobId(after)}${oldMode === newMode ? ` ${oldMode}` : ''}`);
  if (isSame) return head;
  if (before.content.includes(0) || after.content.includes(0))
    return head.concat('GIT binary patch', literal(after.content), literal(before.content));
  // A tab shows where a name with spaces ends.
  const end = path.includes(' ') ? '\t' : '';
  head.push(`--- ${oldMode ? oldName + end : '/dev/null'}`, `+++ ${newMode ? newName + end : '/dev/null'}`);
  return head.concat(unifiedDiff(bytesOf(before), bytesOf(after)).slice(0, -1));
}

function quoted(name: string): string {
  const escaped = Buffer.from(name)
    .toString('latin1')
    .replace(/["\\]/g, '\\$&')
    .replace(/[^ -~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return escaped === name ? name : `"${escaped}"`;
}

function blobId({ kind, content }: FileVersion): string {
  if (!MODES[kind]) return '0'.repeat(40);
  return createHash('sha1').update(`blob ${content.length}\0`).update(content).digest('hex');
}

function literal(content: Uint8Array): string[] {
  const packed = deflateSync(content);
  const lines = [`literal ${content.length}`];
  for (let start = 0; start < packed.length; start += BINARY_LINE_BYTES) {
    const length = Math.min(BINARY_LINE_BYTES, packed.length - start);
    const padded = Buffer.alloc(Math.ceil(length / 4) * 4);
    packed.copy(padded, 0, start, start + length);
    // A to Z, and then a to z, say how many bytes the line holds.
    let line = BASE85.charAt(9 + length);
    for (let at = 0; at < padded.length; at += 4) {
      const word = padded.readUInt32BE(at);
      for (let power = 85 ** 4; power >= 1; power /= 85) line += BASE85.charAt(Math.floor(word / power) % 85);
    }
    lines.push(line);
  }
  lines.push('');
  return lines;
}
