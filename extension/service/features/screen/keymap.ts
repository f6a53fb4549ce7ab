// Characters that an American keyboard lacks get spare keys before they are typed. The VNC server would add each as it
// comes, but programs then miss some of the changes, and drop those characters. It also runs out of keys.
import { codePointOf, isOnKeyboard } from '../../../client/keysyms';

/** The first five are modifiers. Chromium takes the rest for Back, Reload and the like, whatever they type. */
const TAKEN_CODES = [203, 204, 205, 206, 207, 166, 167, 181, 212, 232, 233, 237, 238];
const SPARE_CODES = Array.from({ length: 120 }, (_, index) => 136 + index).filter(
  (code) => !TAKEN_CODES.includes(code),
);

export class Keymap {
  constructor(private readonly added: readonly number[] = []) {}

  has(keysym: number): boolean {
    return isOnKeyboard(keysym) || this.added.includes(keysym);
  }

  /** With the first of these, and as many more as fit. Unless it `evicts`, each key keeps its meaning. */
  with(wanted: readonly number[]): { keymap: Keymap; evicts: boolean } {
    const evicts = this.added.length === SPARE_CODES.length;
    const all = new Set([...(evicts ? [] : this.added), ...wanted.filter((keysym) => !isOnKeyboard(keysym))]);
    return { keymap: new Keymap([...all].slice(0, SPARE_CODES.length)), evicts };
  }

  /** As xkbcomp reads it. */
  toString(): string {
    const lines = (line: (code: number, keysym: string) => string) =>
      this.added.map((keysym, index) => line(SPARE_CODES[index] ?? 0, nameOf(keysym))).join('\n');
    return `xkb_keymap {
xkb_keycodes { include "evdev" ${lines((code) => `override <S${code}> = ${code};`)} };
xkb_types { include "complete" };
xkb_compat { include "complete" };
xkb_symbols { include "pc+us" ${lines((code, keysym) => `key <S${code}> { type = "ONE_LEVEL", [${keysym}] };`)} };
};`;
  }
}

function nameOf(keysym: number): string {
  return `U${codePointOf(keysym).toString(16).padStart(4, '0')}`;
}

/** Whoever types one letter of an alphabet will soon type those around it. */
export function neighboursOf(keysym: number): number[] {
  const codePoint = codePointOf(keysym);
  if (codePoint < 0xc0 || codePoint >= 0x700) return [];
  return Array.from({ length: 32 }, (_, index) => keysym - (keysym % 32) + index);
}
