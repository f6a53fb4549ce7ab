import { SandpiperError } from '../../sandbox/errors';
import { countLines } from '../../sandbox/unified-diff';

/** One character for each byte, so that a file in any encoding keeps the bytes that are not replaced. */
const asBytes = (text: string) => Buffer.from(text).toString('latin1');
const withCrlf = (text: string) => text.replace(/\r?\n/g, '\r\n');

const LARGEST_RESULT_BYTES = 64 * 2 ** 20;

export interface Replacement {
  oldText: string;
  newText: string;
  all: boolean;
}

/** Throws unless the text is there, and only once if not all are meant. Returns the line of the first too. */
export function replaceIn(file: Buffer, path: string, { oldText, newText, all }: Replacement) {
  const content = file.toString('latin1');
  // An agent writes plain line feeds, whatever the file has.
  const isCrlf =
    content.includes('\r\n') && (!/(?<!\r)\n/.test(content) || !content.includes(asBytes(oldText)));
  const spell = (text: string) => asBytes(isCrlf ? withCrlf(text) : text);
  const old = spell(oldText);
  const lineAt = (at: number) => countLines(content.slice(0, at + 1));
  const first = content.indexOf(old);
  if (first < 0) {
    const message = `${path} does not have that text. Read it again, and copy the text exactly, without line numbers.`;
    throw new SandpiperError('not-found', message);
  }
  const second = content.indexOf(old, first + 1);
  if (second >= 0 && !all) {
    const places = `at lines ${lineAt(first)} and ${lineAt(second)}`;
    const message = `${path} has that text more than once, first ${places}. Give more of what surrounds it, or set all.`;
    throw new SandpiperError('refused', message);
  }
  const parts = content.split(old);
  if (content.length + (parts.length - 1) * (spell(newText).length - old.length) > LARGEST_RESULT_BYTES)
    throw new SandpiperError('refused', `That would make ${path} larger than 64 MB. Edit it with exec.`);
  return {
    content: Buffer.from(parts.join(spell(newText)), 'latin1'),
    times: parts.length - 1,
    line: lineAt(first),
  };
}
