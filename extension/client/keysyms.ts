// X names each key by a number, its keysym. We name keys as browsers do, and take the usual short forms too.

const MODIFIERS: [number, ...names: string[]][] = [
  [0xffe1, 'shift'],
  [0xffe3, 'control', 'ctrl'],
  [0xffe9, 'alt', 'option'],
  [0xffeb, 'meta', 'super', 'cmd', 'win'],
];

const KEYS: typeof MODIFIERS = [
  ...MODIFIERS,
  [0x20, 'space'],
  [0x2b, 'plus'],
  [0x2d, 'minus'],
  [0xff08, 'backspace'],
  [0xff09, 'tab', '\t'],
  [0xff0d, 'enter', 'return', '\n'],
  [0xff13, 'pause'],
  [0xff1b, 'escape', 'esc'],
  [0xff50, 'home'],
  [0xff51, 'arrowleft', 'left'],
  [0xff52, 'arrowup', 'up'],
  [0xff53, 'arrowright', 'right'],
  [0xff54, 'arrowdown', 'down'],
  [0xff55, 'pageup', 'page_up'],
  [0xff56, 'pagedown', 'page_down'],
  [0xff57, 'end'],
  [0xff61, 'printscreen', 'print'],
  [0xff63, 'insert'],
  [0xff67, 'contextmenu', 'menu'],
  [0xffff, 'delete', 'del'],
  ...Array.from({ length: 12 }, (_, index): [number, string] => [0xffbe + index, `f${index + 1}`]),
];

const BY_NAME = new Map(KEYS.flatMap(([keysym, ...names]) => names.map((name) => [name, keysym] as const)));
const UNICODE_KEYSYMS = 0x1000000;

/** Of one character, or of a key's name in any letter case. */
export function keysymOf(key: string): number | undefined {
  const named = BY_NAME.get(key.toLowerCase());
  if (named !== undefined || !/^[^\p{Cc}\p{Cs}]$/u.test(key)) return named;
  const codePoint = key.codePointAt(0) ?? 0;
  return codePoint <= 0xff ? codePoint : UNICODE_KEYSYMS + codePoint;
}

/** Of a keysym that stands for a character. */
export function codePointOf(keysym: number): number {
  return keysym % UNICODE_KEYSYMS;
}

/** Whether an American keyboard has it. */
export function isOnKeyboard(keysym: number): boolean {
  return keysym < 0x7f || (keysym >= 0xff00 && keysym <= 0xffff);
}

/** The keys of a chord such as `ctrl+shift+t` or `ctrl++`. */
export function keysOfChord(chord: string): string[] {
  const keys = chord.split(/(?<=[^+])\+/);
  if (keys.length === 1) return keys;
  // X would take the T of Ctrl+T for Shift too, and release a Shift that is held for a small letter.
  const shifted = keys.some((key) => key.toLowerCase() === 'shift');
  return keys.map((key) => (!/^[a-z]$/i.test(key) ? key : shifted ? key.toUpperCase() : key.toLowerCase()));
}

/** The keys that type this text. */
export function keysOfText(text: string): string[] {
  return [...text.replace(/\r\n?/g, '\n')];
}
