import path from 'node:path';
import { SandpiperError } from './errors';

const LONGEST = 48;
const NAME = new RegExp(`^[a-z0-9][a-z0-9._-]{0,${LONGEST - 1}}$`, 'i');

/** Latin letters that are no letter with an accent. */
const PLAIN_LETTERS: Record<string, string> = {
  ø: 'o',
  æ: 'ae',
  œ: 'oe',
  ß: 'ss',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
};

export function checkName(name: string, what = "a sandbox's name"): void {
  if (NAME.test(name)) return;
  throw new SandpiperError(
    'usage',
    `${JSON.stringify(name.slice(0, 2 * LONGEST))} cannot be ${what}. Use up to ${LONGEST} letters, ` +
      'digits, dots, dashes and underscores, starting with a letter or a digit.',
  );
}

export function freeName(folder: string | undefined, isTaken: (name: string) => boolean): string {
  const words = path
    .basename(folder ?? '')
    .normalize('NFKD')
    .toLowerCase()
    .replace(/\p{M}/gu, '')
    .replace(/\p{L}/gu, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .match(/[a-z0-9]+/g);
  const base = words?.join('-').slice(0, LONGEST - 8) ?? 'sandbox';
  for (let number = 1; ; number++) {
    const name = number === 1 ? base : `${base}-${number}`;
    if (!isTaken(name)) return name;
  }
}
