// A report for a terminal or a file. Nothing of the sandbox's in it acts on a terminal, or starts a line.
import { visible } from '../client/patch/readable';
import type { Row } from '../client/report/rows';
import { IN_FULL, ONE_SCREEN, summarise, type Section } from '../client/report/summary';
import type { Report } from '../sandbox/report';
import { showsColour } from './console';
import type { Invocation } from './invocation';
import { page, writeAll } from './pager';

const TITLE_WIDTH = 9;
const MARKS = { alarm: '!', notice: '*', plain: ' ' };
const STYLES = { alarm: '1;31', notice: '33', plain: '', bold: '1', faint: '2', '+': '32', '-': '31' };
const WIDTH_IN_A_FILE = 120;
/** On one screen, a few changed lines stand under the first files that were edited. */
const EXCERPT = { files: 2, lines: 2 };

type Piece = [text: string, style?: keyof typeof STYLES];

/** On one screen. */
export function printReport(report: Report, to: NodeJS.WriteStream = process.stdout): void {
  const lines = linesOf(report, false);
  lines.push([[`In full, with diffs: sandpiper report ${report.name} --full`, 'faint']]);
  to.write(render(lines, (to.columns || WIDTH_IN_A_FILE) - 1, to));
}

export async function printInFull(invocation: Invocation, report: Report): Promise<void> {
  async function* text() {
    yield render(linesOf(report, true), Infinity);
  }
  await (process.stdout.isTTY ? page(invocation, text) : writeAll(process.stdout, text()));
}

function linesOf(report: Report, inFull: boolean): Piece[][] {
  const { heading, sections, provenance } = summarise(report, inFull ? IN_FULL : ONE_SCREEN);
  return [
    [[heading[0], 'bold'], [heading[1]]],
    [],
    ...sections.flatMap((section) => sectionLines(section, inFull)),
    [],
    ...provenance.map((line): Piece[] => [[line, 'faint']]),
  ];
}

function sectionLines({ title, rows, notes }: Section, inFull: boolean): Piece[][] {
  const excerpted = rows.filter(({ level, diff }) => diff && level !== 'plain').slice(0, EXCERPT.files);
  const diffOf = (row: Row) => {
    const lines = row.diff ? row.diff.split('\n') : [];
    if (inFull) return lines;
    const added = lines.filter((line) => /^\+\s*\S/.test(line));
    return excerpted.includes(row) ? added.slice(0, EXCERPT.lines) : [];
  };
  const lines = rows.flatMap((row): Piece[][] => {
    const { level, branch = '', subject, detail } = row;
    return [
      [[`${MARKS[level]} `, level], [branch, 'faint'], [subject, level], [detail && `  ${detail}`]],
      ...diffOf(row).map((line): Piece[] => [
        ['    '],
        [line, (['+', '-'] as const).find((sign) => line.startsWith(sign))],
      ]),
    ];
  });
  return [...lines, ...notes.map((note): Piece[] => [[`  ${note}`]])].map((line, at) => [
    [(at === 0 ? title : '').padEnd(TITLE_WIDTH), 'bold'],
    ...line,
  ]);
}

function render(lines: Piece[][], width: number, to: NodeJS.WriteStream = process.stdout): string {
  const hasColour = showsColour(to);
  const paint = ([text, style = 'plain']: Piece) =>
    hasColour && STYLES[style] && text.trim() ? `\x1b[${STYLES[style]}m${text}\x1b[m` : text;
  return lines.map((line) => `${fitted(line, width).map(paint).join('')}\n`).join('');
}

/** The longest piece is cut first, so that a long name cannot push what is said of it off the line. */
function fitted(line: Piece[], width: number): Piece[] {
  const pieces = line.map(([text, style]) => ({
    characters: [...visible(text.replaceAll('\t', '  '))],
    style,
  }));
  const length = (most: number) =>
    pieces.reduce((sum, { characters }) => sum + Math.min(most, characters.length), 0);
  let most = width;
  while (most > 1 && length(most) > width) most--;
  return pieces.map(({ characters, style }) => [
    characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : characters.join(''),
    style,
  ]);
}
