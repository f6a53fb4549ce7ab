// Characters that an American keyboard lacks get spare keys before they are typed. The VNC server would add each as it
// comes, but programs then miss some of the changes, and drop those characters. It also runs out of keys.
import { codePointOf, isOnKeyboard } from '../../../client/keysyms';

/** Key codes that mean nothing by themselves. Chromium takes most others for Back or Home, whatever they type. */
const SPARE_CODES = [
  [153, 162],
  [182, 202],
  [217, 224],
  [226, 231],
  [242, 255],
].flatMap(([first = 0, last = 0]) => Array.from({ length: last - first + 1 }, (_, index) => first + index));
/** Each key takes a second character, with Shift. */
const ROOM = 2 * SPARE_CODES.length;

export class Keymap {
  constructor(private readonly added: readonly number[] = []) {}

  has(keysym: number): boolean {
    return isOnKeyboard(keysym) || this.added.includes(keysym);
  }

  /** With the first of these, and as many more as fit. Unless it `evicts`, each key keeps its meaning. */
  with(wanted: readonly number[]): { keymap: Keymap; evicts: boolean } {
    const evicts = this.added.length === ROOM;
    const all = new Set([...(evicts ? [] : this.added), ...wanted.filter((keysym) => !isOnKeyboard(keysym))]);
    return { keymap: new Keymap([...all].slice(0, ROOM)), evicts };
  }

  /** As xkbcomp reads it. */
  toString(): string {
    const symbols = SPARE_CODES.slice(0, this.added.length).map((code, index) => {
      const [plain = 0, shifted = plain] = [this.added[index], this.added[index + SPARE_CODES.length]];
      return `key <S${code}> { type = "TWO_LEVEL", [${nameOf(plain)}, ${nameOf(shifted)}] };`;
    });
    return `xkb_keymap {
xkb_keycodes { include "evdev" ${SPARE_CODES.map((code) => `override <S${code}> = ${code};`).join(' ')} };
xkb_types { include "complete" };
xkb_compat { include "complete" };
xkb_symbols { include "pc+us" ${symbols.join(' ')} };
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
