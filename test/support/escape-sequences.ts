import fc from 'fast-check';

const number = fc.oneof(fc.nat(12), fc.constantFrom('', 7, 1049, 999, 65_536, 2 ** 31 - 1, '9'.repeat(400)));
const parameters = fc
  .tuple(fc.array(number, { maxLength: 3 }), fc.constantFrom(';', ';', ':'))
  .map(([numbers, separator]) => numbers.join(separator));
/** What terminals disagree about, or skip, in the middle of a sequence. */
const intruder = fc.oneof(
  { weight: 8, arbitrary: fc.constant('') },
  fc.constantFrom('\0', '\n', '\x7f', '\ufeff', '\u0301', 'é', [0xff], [0xc2], [0xe0, 0x80, 0x80]),
);
const csi = fc.tuple(
  fc.constantFrom('\x1b[', '\x1b[', '\u009b', '\x1b\0[', '\x1b\ufeff[', [0x1b, 0xff, 0x5b]),
  fc.constantFrom('', '', '', '?', '>'),
  parameters,
  intruder,
  fc.constantFrom(...'STLMIZbSTLMIZb@ABCDHJKPXcghlmnrstu', ' @', ' A', "'}", "'~", '$p', '!p'),
);
const run = (texts: string[], counts: number[]) =>
  fc.tuple(fc.constantFrom(...texts), fc.constantFrom(...counts)).map(([text, count]) => text.repeat(count));
const string = fc.tuple(
  fc.constantFrom(
    ...['0;', '4;', '8;;', '8;id=a;', '52;c;', '633;D;'].map((start) => `\x1b]${start}`),
    '\x1bP$q',
    '\x1b_',
    '\u009d2;',
  ),
  run(['x', '漢', '1;?;'], [0, 1, 1, 40, 40, 17_000]),
  fc.constantFrom('\x07', '\x1b\\', '\u009c', '\x18', ''),
);
const text = run(['a', '漢', '😀', '\u0301', '\u200d', '\u{e0100}', '\r\n', '\t'], [1, 1, 2, 29, 200]);
const escape = fc.constantFrom(...'c78DEHM', '#8', '(0', '').map((name) => `\x1b${name}`);

/** Terminal output that is mostly escape sequences, many of them extreme or broken. */
export const hostileOutput = fc
  .array(fc.oneof(csi, csi, string, fc.tuple(text), fc.tuple(escape), fc.tuple(fc.uint8Array())), {
    maxLength: 40,
    size: 'max',
  })
  .map((parts) => Buffer.concat(parts.flat().map((part) => Buffer.from(part))));
