import { count, printable } from '../sandbox/text';

const ZERO_WIDTH_SPACE = '\u200b';

/** VS Code draws `$(name)` in a label as an icon, and `[text](command:…)` in a message as a link. */
export function plain(text: string): string {
  return printable(text).replace(/([$\]])\(/g, `$1${ZERO_WIDTH_SPACE}(`);
}

/** For the places that show several lines: tooltips, and the details of a dialog. */
export function plainLines(lines: readonly (string | undefined)[]): string {
  return lines.flatMap((line) => (line === undefined ? [] : [plain(line)])).join('\n');
}

/** The first few items as the lines of a list, so that a dialog stays on the screen. */
export function excerpt(items: readonly string[], limit = 6): string[] {
  const lines = items
    .slice(0, limit)
    .map((item) => `• ${item.length > 120 ? `${item.slice(0, 119)}…` : item}`);
  return items.length > limit
    ? [...lines, `• and ${(items.length - limit).toLocaleString('en')} more`]
    : lines;
}

/** As in "a.txt and 2 other files". */
export function someOf([first = '', ...others]: readonly string[]): string {
  return others.length > 0 ? `${first} and ${count(others.length, 'other file')}` : first;
}
