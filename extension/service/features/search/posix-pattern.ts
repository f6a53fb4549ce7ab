import { SandpiperError } from '../../../sandbox/errors';

const CLASSES: Record<string, string> = { d: '0-9', s: '[:space:]', w: '[:alnum:]_', t: '\t' };

/** Respells the classes that people know from JavaScript, which grep would silently take for letters. */
export function posixPattern(pattern: string): string {
  return pattern.replace(/\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|\(\?/g, (token) => {
    if (token === '(?') {
      throw new SandpiperError(
        'usage',
        'A search takes POSIX expressions, which have no groups that start with "(?".',
      );
    }
    if (token.startsWith('['))
      return token.replace(/\\(.)/g, (escape, letter: string) => CLASSES[letter] ?? escape);
    const letter = token.slice(1);
    const members = letter === 'T' ? undefined : CLASSES[letter.toLowerCase()];
    return members === undefined ? token : `[${letter in CLASSES ? '' : '^'}${members}]`;
  });
}
