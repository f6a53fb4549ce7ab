// Finds "NAME:VALUE;" in a shell's output. On Windows a terminal's output is not the program's own bytes, but what
// ConPTY draws of its screen, and it may break a line at the right edge.
/* eslint-disable no-control-regex */

/** After a break on the last row, it may go back to the edge and draw the last character again. */
const REDRAWN_EDGE = /\r?\n\x1b\[\d{1,4};(?!1H)\d{1,4}H[^\x1b]/;
const CONTROL = /[\r\n]|\x1b\[[\d;?]{0,20}[A-Za-z]/;
const DRAWING = new RegExp(`${REDRAWN_EDGE.source}|${CONTROL.source}`, 'g');

/** `name` is made of letters, digits and hyphens. `end` is where the text after the marker starts. */
export function findMarker(name: string, text: string): { value: string; end: number } | undefined {
  const match = new RegExp(`${name}:([^;\\x1b]{0,100});`).exec(text.replace(DRAWING, ''));
  if (!match) return undefined;
  let end = match.index + match[0].length;
  for (const drawn of text.matchAll(DRAWING)) {
    if (drawn.index >= end) break;
    end += drawn[0].length;
  }
  return { value: match[1] ?? '', end };
}
