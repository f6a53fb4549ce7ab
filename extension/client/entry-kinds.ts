// Words for what a diff of contents alone would not show: links, folders and the executable bit.
import type { EntryKind } from '../sandbox/sync';

const NAMES: Partial<Record<EntryKind, string>> = {
  file: 'a file that is not executable',
  executable: 'an executable file',
  link: 'a symbolic link',
  folder: 'a folder',
};

/** A few words on how the kinds differ, or nothing if a plain diff says it all. */
export function describeKindChange(before: EntryKind, after: EntryKind): string | undefined {
  if (before === after) return after === 'link' ? 'link' : undefined;
  const noun = (kind: EntryKind) => (kind === 'executable' ? 'executable file' : kind);
  if (before === 'absent') return `new ${noun(after)}`;
  if (after === 'absent') return `deleted ${noun(before)}`;
  if (before === 'file' && after === 'executable') return 'made executable';
  if (before === 'executable' && after === 'file') return 'no longer executable';
  return `${noun(before)} replaced by ${noun(after)}`;
}

/** One side of a diff. A file's content gets a heading only if the other side is a file of the other mode. */
export function withKind(content: Uint8Array, kind: EntryKind, other: EntryKind): Uint8Array {
  const isFile = (one: EntryKind) => one === 'file' || one === 'executable';
  if (kind === 'link') return Buffer.concat([Buffer.from(`[${NAMES.link} to] `), content, Buffer.from('\n')]);
  const needsHeading = kind === 'folder' || (isFile(kind) && isFile(other) && kind !== other);
  return needsHeading ? Buffer.concat([Buffer.from(`[${NAMES[kind]}]\n`), content]) : content;
}
