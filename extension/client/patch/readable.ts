// A change as a person reads it. Nothing in it acts on a terminal, reorders text or hides.
import { count } from '../../sandbox/text';
import { countLines, unifiedDiff } from '../../sandbox/unified-diff';
import { describeKindChange } from '../entry-kinds';
import { bytesOf, type FileChange, type FileVersion } from './change';

export interface DiffLine {
  role: 'title' | 'note' | 'hunk' | 'context' | 'removed' | 'added';
  text: string;
}

/** Wraps the spelling of a character that cannot be shown, as in a colour. */
type Highlight = (spelling: string) => string;

export interface ReadableOptions {
  highlight?: Highlight;
  /** Of the diff. A last note says how much lies beyond. */
  maxBytes?: number;
}

const ROLES: Record<string, DiffLine['role']> = { '@': 'hunk', '-': 'removed', '+': 'added', '\\': 'note' };

/** A run of well-formed UTF-8, or else one byte. */
const UTF8 = new RegExp(
  String.raw`((?:[^\x80-\xff]|[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])` +
    String.raw`[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}){1,4096})|[^]`,
  'g',
);
/** All but a tab, and the selector that gives an emoji its colour. */
const UNSEEN =
  /(?!\t|(?<=\p{Extended_Pictographic})\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
/** One NUL, which is enough for git, must not hide a script from review. */
const BINARY_SHARE = 0.05;

/** The first line is the title. */
export function readableDiff(
  { path, before, after }: FileChange,
  { highlight = String, maxBytes = 2 * 2 ** 20 }: ReadableOptions = {},
): DiffLine[] {
  const kinds = describeKindChange(before.kind, after.kind);
  const lines: DiffLine[] = [
    { role: 'title', text: visible(path, highlight) + (kinds ? ` (${kinds})` : '') },
  ];
  const note = (text: string) => lines.push({ role: 'note', text });
  const [old, now] = [before, after].map((version) => (isBinary(version) ? undefined : textOf(version)));
  if (old === undefined || now === undefined) {
    if (Buffer.compare(before.content, after.content) === 0) return lines;
    const [was, is] = [before.content.length, after.content.length];
    note(`Binary content is not shown: ${count(was, 'byte')} before, ${is.toLocaleString('en')} after`);
    if (now === undefined) return lines;
  }
  const diff = unifiedDiff(old ?? '', now);
  let shown = diff.slice(0, maxBytes);
  // Where all lines end so, a mark on each would bury the one that matters.
  if (shown.includes('\r\n') && [old ?? '', now].every((text) => !/(?<!\r)\n|\r$/.test(text))) {
    note('Lines end in CRLF');
    shown = shown.replaceAll('\r\n', '\n');
  }
  for (const line of shown.split('\n'))
    if (line !== '') lines.push({ role: ROLES[line.charAt(0)] ?? 'context', text: decoded(line, highlight) });
  if (diff.length > maxBytes)
    note(`Too long: ${count(countLines(diff.slice(maxBytes)), 'more line')} not shown`);
  return lines;
}

/** Spells out control characters, bidirectional marks and whatever else has no width. */
export function visible(text: string, highlight: Highlight = String): string {
  return text.replace(UNSEEN, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return highlight(code < 0x20 ? `^${String.fromCharCode(code + 0x40)}` : `<U+${hex(code, 4)}>`);
  });
}

function decoded(bytes: string, highlight: Highlight): string {
  if (!/[^\t -~]/.test(bytes)) return bytes;
  return bytes.replace(UTF8, (byte, run: string | undefined) =>
    run === undefined
      ? highlight(`<${hex(byte.charCodeAt(0), 2)}>`)
      : visible(Buffer.from(run, 'latin1').toString(), highlight),
  );
}

function textOf(version: FileVersion): string {
  return version.kind === 'link' ? `link to ${bytesOf(version)}\n` : bytesOf(version);
}

function isBinary({ content }: FileVersion): boolean {
  if (!content.includes(0)) return false;
  let controls = 0;
  for (const byte of content) if (byte < 9 || (byte > 13 && byte < 32)) controls++;
  return controls > 1 && controls > content.length * BINARY_SHARE;
}

function hex(value: number, digits: number): string {
  return value.toString(16).toUpperCase().padStart(digits, '0');
}
