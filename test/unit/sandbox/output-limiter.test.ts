import headless from '@xterm/headless';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OutputLimiter } from '../../../extension/sandbox/output-limiter';
import { hostileOutput } from '../../support/escape-sequences';
import { cuts, split } from '../../support/split';
import { scaled } from '../../support/thorough';

function limited(output: string | Uint8Array, sizes = [Infinity]) {
  const limiter = new OutputLimiter();
  const pieces = [...split(Buffer.from(output), sizes)].flatMap((part) => [...limiter.limit(part)]);
  return Buffer.concat(pieces.map(({ data }) => data));
}

const newTerminal = () =>
  new headless.Terminal({ cols: 20, rows: 6, scrollback: 50, allowProposedApi: true, logLevel: 'off' });

async function draw(data: string | Uint8Array, terminal = newTerminal()) {
  await new Promise((resolve) => terminal.write(data, () => resolve(undefined)));
  const { active } = terminal.buffer;
  const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row));
  const cells = lines.flatMap((line) => Array.from({ length: 20 }, (_, at) => line.getCell(at).getChars()));
  return { cells, cursor: [active.cursorX, active.cursorY] };
}

/** The most that the real xterm.js is asked to do. It is spared the work, so that a miss fails instead of hanging. */
async function demands(data: string | Uint8Array) {
  const terminal = newTerminal();
  const most = { count: 0, repeat: 0, string: 0, cell: 0 };
  const note = (kind, amount) => (most[kind] = Math.max(most[kind], amount));
  const { parser } = terminal;
  for (const final of 'STLMIZ') parser.registerCsiHandler({ final }, ([count]) => note('count', count) >= 0);
  parser.registerCsiHandler({ final: 'b' }, ([count]) => note('repeat', count) >= 0 && Number(count) > 100);
  // In the last cell, xterm.js throws on one kind of this.
  for (const prefix of ['', '?']) parser.registerCsiHandler({ prefix, final: 'J' }, () => true);
  for (const number of [0, 2, 4, 8, 633])
    parser.registerOscHandler(number, (text) => note('string', [...text].length) >= 0);
  for (const cell of (await draw(data, terminal)).cells) note('cell', [...cell].length);
  return most;
}

const ORDINARY = [
  'plain\ttext\r\n┌─😀漢 e\u0301 👩‍👩‍👧 🏴󠁧󠁢󠁳󠁣󠁴󠁿 नमस्ते',
  '\x1b[38:2::1:2:3;1mred\x1b[0m\x1b[999;999H\x1b[6n\x1b[999M\x1b[3S\x1b[2147483647C\x1b[2J\x1bc',
  '-\x1b[200b─\x1b[79b漢\x1b[5b\x1b[?7l-\x1b[9b\x1b[?7h漢\x1b[5b',
  `\x1b]0;${'नमस्ते '.repeat(40)}\x07\x1b]8;;https://example.com/\x1b\\link\x1b]8;;\x1b\\`,
  '\x1b]8;;file:///a\x07a\x1b]8;;\x07\r\n'.repeat(3000),
  `\x1b]52;c;${'QUJD'.repeat(50_000)}\x07\x1b]1337;File=:${'QUJD'.repeat(50_000)}\x07`,
  `\x1bPq${'#0~~-'.repeat(50_000)}\x1b\\\x1b_G${'QUJD'.repeat(50_000)}\x1b\\`,
  '\u0301\r\n'.repeat(100),
  'unfinished \x1b[12',
].map((text) => Buffer.from(text));

test.each([1, 2, 3, 4096])('ordinary output passes byte for byte, in chunks of %i', (size) => {
  for (const output of [...ORDINARY, Buffer.from('caf\xe9 in Latin-1 \xe9', 'latin1')])
    expect(limited(output, [size]).equals(output), JSON.stringify(output.toString().slice(0, 40))).toBe(true);
});

test.each([...'STLMIZ'])('a huge count for CSI %s draws what a sufficient one does', async (final) => {
  const output = (count) => `one\r\ntwo\r\nthree\x1b[2;12H\x1b[${count}${final}end`;
  const safe = limited(output(2 ** 31 - 1));
  expect((await demands(safe)).count).toBe(1000);
  expect(await draw(safe)).toEqual(await draw(output(30)));
});

test('a character is repeated less often the more marks it has', async () => {
  expect((await demands(limited('a\x1b[2147483647b'))).repeat).toBe(65_535);
  expect((await demands(limited('a\u0301\u0301\x1b[2147483647b'))).repeat).toBe(21_845);
});

test.each([
  ['in a row', `a${'\u0301'.repeat(500)}`],
  ['between sequences that are ignored', `a${'\u0301\x1b[1<m\x7f\x1bXb\u009c'.repeat(500)}`],
  ['in a string that xterm.js has left', `\x1b_éa${'\u0301'.repeat(500)}`],
  ['by repeating a cell that has nothing else', `\x1b[?7l\x1b[18G\u0301a漢\x1b[99b`],
])('marks do not pile up on a cell %s', async (_, output) => {
  expect((await demands(output)).cell).toBeGreaterThan(90);
  expect((await demands(limited(output))).cell).toBeLessThanOrEqual(31);
});

test('a mark that is dropped still ends the sequence that it broke', async () => {
  expect((await demands(limited(`a${'\u0301'.repeat(30)}\x1b[99999\u0301S`))).count).toBe(0);
});

test.each(['\x07', '\x1b\\', '\u009c'])('a huge title is dropped, up to its terminator %j', async (end) => {
  const safe = limited(`a\x1b]0;${'漢'.repeat(100_000)}${end}b`, [1000]);
  expect(safe.length).toBeLessThan(50_000);
  expect((await demands(safe)).string).toBe(0);
  expect(await draw(safe)).toEqual(await draw('ab'));
});

test('links stop piling up on one line, and their text stays', async () => {
  const link = '\r\x1b]8;;file:///a\x07text\x1b]8;;\x07';
  const terminal = newTerminal();
  const drawn = await draw(limited(link.repeat(5000)), terminal);
  expect(terminal.markers).toHaveLength(1024);
  expect(drawn).toEqual(await draw('text'));
});

test('costly output comes in short pieces, each of which ends between sequences', () => {
  const pieces = [...new OutputLimiter().limit(Buffer.from('\x1bc\x1b[2J\x1b[500S'.repeat(100)))];
  expect(pieces.length).toBeGreaterThanOrEqual(100);
  for (const { data } of pieces) expect(Buffer.from(data).toString()).toMatch(/[cJS]$/);
  expect([...new OutputLimiter().limit(Buffer.alloc(2 ** 20, 'text\r\n'))]).toMatchObject([{ cost: 0 }]);
});

test('whatever is printed and however it is split, xterm.js is asked for bounded work', async () => {
  const property = fc.asyncProperty(hostileOutput, cuts, async (output, sizes) => {
    const safe = limited(output, sizes);
    expect(safe.equals(limited(output))).toBe(true);
    // xterm.js skips bytes that are not UTF-8, and the editor replaces them first.
    for (const most of [await demands(safe), await demands(safe.toString())]) {
      expect(most.count).toBeLessThanOrEqual(1000);
      expect(most.repeat).toBeLessThanOrEqual(65_535);
      expect(most.string).toBeLessThanOrEqual(16 * 1024);
      expect(most.cell).toBeLessThanOrEqual(31);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: scaled(200, 5000) });
});
