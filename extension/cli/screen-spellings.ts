const BUTTON = '(?: +(?<button>left|middle|right))?';
const POINT = String.raw` +(?<x>\d+)[ ,]+(?<y>\d+)`;

/** How each is written, and the pattern of what follows its name. */
export const SPELLINGS = new Map<string, [usage: string, pattern: string]>([
  ['move', ['X Y', `${POINT} *`]],
  ['click', ['X Y [left|middle|right] [COUNT]', String.raw`${POINT}${BUTTON}(?: +(?<count>\d+))? *`]],
  [
    'drag',
    ['X Y TO_X TO_Y [left|middle|right]', String.raw`${POINT} +(?<toX>\d+)[ ,]+(?<toY>\d+)${BUTTON} *`],
  ],
  [
    'scroll',
    ['X Y up|down|left|right [STEPS]', String.raw`${POINT} +(?<direction>[a-z]+)(?: +(?<steps>\d+))? *`],
  ],
  ['type', ['TEXT', ' (?<text>[^]*)']],
  ['key', ['KEYS', String.raw` +(?<keys>\S+) *`]],
  ['clipboard', ['TEXT', ' (?<text>[^]*)']],
  ['wait', ['MILLISECONDS', String.raw` +(?<ms>\d+) *`]],
]);
