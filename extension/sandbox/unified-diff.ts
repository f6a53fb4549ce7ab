// Two texts as a unified diff, in time that grows with their size whatever they hold.
// Past the limits below the diff is still right, but it replaces a stretch whole instead of line by line.
import { diffArrays } from 'diff';

const CONTEXT = 3;
/** The search for the shortest diff costs this many steps for each line, at worst. */
const MAX_EDITS = 200;
/** Of each text, between its first and its last difference. */
const MAX_COMPARED_LINES = 200_000;

/** V8 hashes a string of over 16 kB by its length alone, which makes a map of them quadratic. */
const LONGEST_ANCHOR = 10_000;

/** A stretch of the old lines that gives way to a stretch of the new. Ends are exclusive. */
interface Edit {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** From the first `@@` on, with a line feed after every line. Empty if the texts are the same. */
export function unifiedDiff(before: string, after: string): string {
  if (before === after) return '';
  const { head, tail } = commonEnds(before, after);
  const [old, now] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  let [start, end] = [head, before.length - tail];
  for (let line = 0; line < CONTEXT; line++)
    [start, end] = [lineStart(before, start - 1), lineEnd(before, end)];
  const [lead, trail] = [before.slice(start, head), before.slice(before.length - tail, end)];
  const skipped = countLines(before.slice(0, start));

  const whole = { oldStart: 0, oldEnd: countLines(old), newStart: 0, newEnd: countLines(now) };
  if (Math.max(whole.oldEnd, whole.newEnd) > MAX_COMPARED_LINES) {
    const context = countLines(lead + trail);
    const range = header(
      { ...whole, oldEnd: whole.oldEnd + context, newEnd: whole.newEnd + context },
      skipped,
    );
    return range + marked(' ', lead) + marked('-', old) + marked('+', now) + marked(' ', trail);
  }
  const [oldLines, newLines] = [linesOf(old), linesOf(now)];
  const edits =
    shortestEdits(oldLines, newLines, whole) ??
    betweenAnchors(oldLines, newLines).flatMap((gap) => shortestEdits(oldLines, newLines, gap) ?? [gap]);
  const framed = (lines: string[]) => linesOf(lead).concat(lines, linesOf(trail));
  const by = countLines(lead);
  return hunks(
    framed(oldLines),
    framed(newLines),
    edits.map((edit) => shifted(edit, by)),
    skipped,
  );
}

function shifted({ oldStart, oldEnd, newStart, newEnd }: Edit, by: number): Edit {
  return { oldStart: oldStart + by, oldEnd: oldEnd + by, newStart: newStart + by, newEnd: newEnd + by };
}

function lineStart(text: string, at: number): number {
  return at <= 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1;
}

function lineEnd(text: string, at: number): number {
  return text.indexOf('\n', at) + 1 || text.length;
}

/** How many characters of whole lines both texts start with, and end with. */
function commonEnds(one: string, other: string): { head: number; tail: number } {
  const shorter = Math.min(one.length, other.length);
  let head = 0;
  while (head < shorter && one.charCodeAt(head) === other.charCodeAt(head)) head++;
  head = lineStart(one, head);
  let tail = 0;
  while (tail < shorter - head && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  const startsLine = (text: string) => text.length - tail === head || text.at(-1 - tail) === '\n';
  if (startsLine(one) && startsLine(other)) return { head, tail };
  return { head, tail: one.length - lineEnd(one, one.length - tail) };
}

function shortestEdits(old: string[], now: string[], within: Edit): Edit[] | undefined {
  let { oldStart, newStart } = within;
  if (oldStart === within.oldEnd || newStart === within.newEnd) return [within];
  const parts = diffArrays(old.slice(oldStart, within.oldEnd), now.slice(newStart, within.newEnd), {
    maxEditLength: MAX_EDITS,
  });
  return parts?.flatMap(({ added, removed, count }) => {
    const [oldEnd, newEnd] = [oldStart + (added ? 0 : count), newStart + (removed ? 0 : count)];
    const edit = { oldStart, oldEnd, newStart, newEnd };
    [oldStart, newStart] = [oldEnd, newEnd];
    return added || removed ? [edit] : [];
  });
}

/** As in patience diff: the anchors are the most lines that occur once in each text, in the same order. */
function betweenAnchors(old: string[], now: string[]): Edit[] {
  interface Anchor {
    oldAt: number;
    newAt: number;
    previous?: Anchor;
  }
  const [inOld, inNew] = [uniqueLines(old), uniqueLines(now)];
  /** For each length, the chain of anchors that ends earliest. */
  const chains: Anchor[] = [];
  for (const [line, oldAt] of inOld) {
    const newAt = inNew.get(line) ?? -1;
    if (oldAt < 0 || newAt < 0) continue;
    let [low, high] = [0, chains.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((chains[middle]?.newAt ?? 0) < newAt) low = middle + 1;
      else high = middle;
    }
    chains[low] = { oldAt, newAt, previous: chains[low - 1] };
  }
  const gaps: Edit[] = [];
  let next: Anchor | undefined = { oldAt: old.length, newAt: now.length, previous: chains.at(-1) };
  for (; next; next = next.previous) {
    const { oldAt = -1, newAt = -1 } = next.previous ?? {};
    const gap = { oldStart: oldAt + 1, oldEnd: next.oldAt, newStart: newAt + 1, newEnd: next.newAt };
    const isOpen = () => gap.oldStart < gap.oldEnd && gap.newStart < gap.newEnd;
    for (; isOpen() && old[gap.oldStart] === now[gap.newStart]; gap.oldStart++) gap.newStart++;
    for (; isOpen() && old[gap.oldEnd - 1] === now[gap.newEnd - 1]; gap.oldEnd--) gap.newEnd--;
    if (gap.oldStart < gap.oldEnd || gap.newStart < gap.newEnd) gaps.push(gap);
  }
  return gaps.reverse();
}

/** Where each line is, or -1 for one that is there twice. */
function uniqueLines(lines: string[]): Map<string, number> {
  const found = new Map<string, number>();
  for (const [at, line] of lines.entries())
    if (line.length <= LONGEST_ANCHOR) found.set(line, found.has(line) ? -1 : at);
  return found;
}

function hunks(old: string[], now: string[], edits: Edit[], skipped: number): string {
  const show = (sign: string, lines: string[], start: number, end: number) =>
    marked(sign, lines.slice(start, end).join(''));
  let text = '';
  let open: { oldStart: number; newStart: number; body: string } | undefined;
  for (const [at, { oldStart, oldEnd, newStart, newEnd }] of edits.entries()) {
    const lead = Math.min(CONTEXT, oldStart);
    open ??= {
      oldStart: oldStart - lead,
      newStart: newStart - lead,
      body: show(' ', old, oldStart - lead, oldStart),
    };
    const next = edits[at + 1];
    const same = (next?.oldStart ?? old.length) - oldEnd;
    const closes = !next || same > 2 * CONTEXT;
    const trail = closes ? Math.min(CONTEXT, same) : same;
    open.body += show('-', old, oldStart, oldEnd) + show('+', now, newStart, newEnd);
    open.body += show(' ', old, oldEnd, oldEnd + trail);
    if (!closes) continue;
    text += header({ ...open, oldEnd: oldEnd + trail, newEnd: newEnd + trail }, skipped) + open.body;
    open = undefined;
  }
  return text;
}

function header({ oldStart, oldEnd, newStart, newEnd }: Edit, skipped: number): string {
  const range = (start: number, length: number) =>
    length === 1 ? `${start + 1}` : `${length === 0 ? start : start + 1},${length}`;
  return `@@ -${range(skipped + oldStart, oldEnd - oldStart)} +${range(skipped + newStart, newEnd - newStart)} @@\n`;
}

/** Piece by piece, since one replacement of millions of line feeds takes gigabytes. */
function marked(sign: string, text: string): string {
  if (text === '') return '';
  const isEnded = text.endsWith('\n');
  const lines = isEnded ? text.slice(0, -1) : text;
  let result = sign;
  for (let at = 0; at < lines.length; at += 2 ** 16)
    result += lines
      .slice(at, at + 2 ** 16)
      .split('\n')
      .join(`\n${sign}`);
  return result + (isEnded ? '\n' : '\n\\ No newline at end of file\n');
}

/** Each with its line feed, so that a last line without one differs from the same line with one. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function countLines(text: string): number {
  let lines = text === '' || text.endsWith('\n') ? 0 : 1;
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) === 10) lines++;
  return lines;
}
