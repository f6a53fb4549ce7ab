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
const BINARY_LINE_CHARACTERS = 67;

/** Empty for a folder's change, which a patch cannot express. Without `binary`, such content is only mentioned. */
export function gitPatch({ path, before, after }: FileChange, { binary = true } = {}): Buffer {
  const changesType = (before.kind === 'link') !== (after.kind === 'link');
  const lines = changesType
    ? section(path, before, ABSENT, binary).concat(section(path, ABSENT, after, binary))
    : section(path, before, after, binary);
  return Buffer.from(lines.map((line) => `${line}\n`).join(''), 'latin1');
}

function section(path: string, before: FileVersion, after: FileVersion, binary: boolean): string[] {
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
  if (before.content.includes(0) || after.content.includes(0)) {
    if (!binary) return head.concat(`Binary files ${oldName} and ${newName} differ`);
    return head.concat('GIT binary patch', literal(after.content), literal(before.content));
  }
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

function literal(content: Uint8Array): string {
  const packed = deflateSync(content);
  const padded = Buffer.concat([packed, Buffer.alloc(3)]);
  const encoded = Buffer.alloc(Math.ceil(packed.length / BINARY_LINE_BYTES) * BINARY_LINE_CHARACTERS);
  let end = 0;
  for (let start = 0; start < packed.length; start += BINARY_LINE_BYTES) {
    const length = Math.min(BINARY_LINE_BYTES, packed.length - start);
    // A to Z, and then a to z, say how many bytes the line holds.
    encoded[end++] = BASE85.charCodeAt(9 + length);
    for (let at = start; at < start + length; at += 4, end += 5) {
      for (let digit = 4, word = padded.readUInt32BE(at); digit >= 0; digit--, word = (word / 85) >>> 0)
        encoded[end + digit] = BASE85.charCodeAt(word % 85);
    }
    encoded[end++] = 0x0a;
  }
  return `literal ${content.length}\n${encoded.toString('latin1', 0, end)}`;
}
