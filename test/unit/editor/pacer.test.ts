import { Terminal } from '@xterm/headless';
import fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';
import { Pacer } from '../../../extension/editor/terminal/pacer';

const QUERY = '\x1b[5n';
const ANSWER = '\x1b[0n';

const PIECES = [
  'plain text ',
  '┌─😀漢',
  '\r\n',
  '\x1b[1;38;5;208m',
  '\x1b[2\n;3H',
  '\x1b]0;a title\x07',
  '\x1b]2;another ┌ title\x1b\\',
  '\x1bP$qm\x1b\\',
  '\x1b_an application\x07string\x1b\\',
  '\x1b(0lqk\x1b(B',
  '\x1b[31\x18',
  '\u009b4m',
  '\x1b[6n',
  '\x1b[?5n',
  '\x1b[c',
  QUERY,
  '\x1b[05;1n',
  '\u009b5n',
];

afterEach(() => vi.useRealTimers());

/** What a real terminal shows of these chunks, and what the program hears back. */
async function throughTerminal(chunks, block) {
  const terminal = new Terminal({ allowProposedApi: true, logLevel: 'off' });
  const seen = { titles: [], heard: [], cells: [] };
  let shown = '';
  const pacer = new Pacer((text) => {
    shown += text;
    terminal.write(text);
  }, block);
  terminal.onData((input) => pacer.takesInput(input) || seen.heard.push(input));
  terminal.onTitleChange((title) => seen.titles.push(title));
  for (const chunk of chunks) await pacer.write(chunk);
  await new Promise((resolve) => terminal.write('', resolve));
  for (let row = 0; row < terminal.buffer.active.length; row++) {
    const line = terminal.buffer.active.getLine(row);
    const styles = Array.from(
      { length: 80 },
      (_, x) => line.getCell(x).getFgColor() + line.getCell(x).isUnderline(),
    );
    seen.cells.push(`${line.translateToString(true)} ${styles}`);
  }
  terminal.dispose();
  return { seen, shown };
}

it('changes neither the screen nor what the program hears, wherever the output is split', async () => {
  const bytes = Buffer.from(PIECES.join(''));
  const unpaced = await throughTerminal([bytes], 1 << 20);
  expect(unpaced.shown).toBe(PIECES.join(''));
  expect(unpaced.seen.heard.filter((input) => input === ANSWER)).toHaveLength(3);

  const splits = Array.from(bytes, (_, at) => [bytes.subarray(0, at), bytes.subarray(at)]);
  const paced = await Promise.all(splits.map((chunks, at) => throughTerminal(chunks, 1 + (at % 9))));
  for (const { seen, shown } of paced) {
    expect(seen).toEqual(unpaced.seen);
    expect(shown.split(QUERY).length).toBeGreaterThan(8);
  }
});

it('does so for any order of sequences, a byte at a time', async () => {
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom(...PIECES)),
    fc.integer({ min: 2, max: 12 }),
    async (pieces, block) => {
      const bytes = Buffer.from(pieces.join(''));
      const paced = await throughTerminal(
        Array.from(bytes, (byte) => Uint8Array.of(byte)),
        block,
      );
      expect(paced.seen).toEqual((await throughTerminal([bytes], 1 << 20)).seen);
      expect(paced.shown).not.toContain('\ufffd');
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

function flood(text) {
  vi.useFakeTimers();
  const run = { shown: '', done: false, pacer: new Pacer((part) => (run.shown += part), 10) };
  void run.pacer.write(Buffer.from(text)).then(() => (run.done = true));
  return run;
}

it('holds a flood back until the terminal answers', async () => {
  const run = flood('y\n'.repeat(500));
  await vi.advanceTimersByTimeAsync(1000);
  expect(run.shown).toBe(`${'y\n'.repeat(5)}${QUERY}`.repeat(4));

  expect(run.pacer.takesInput(ANSWER)).toBe(true);
  await vi.advanceTimersByTimeAsync(0);
  expect(run.shown).toBe(`${'y\n'.repeat(5)}${QUERY}`.repeat(5));
});

it('goes on slowly if the answers stop, and keeps the late ones from the program', async () => {
  const run = flood('y\n'.repeat(50));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(run.done).toBe(true);
  expect(run.shown.replaceAll(QUERY, '')).toBe('y\n'.repeat(50));
  for (let late = 0; late < 10; late++) expect(run.pacer.takesInput(ANSWER)).toBe(true);

  void run.pacer.write(Buffer.from(QUERY));
  expect(run.pacer.takesInput(ANSWER)).toBe(false);
});

it('paces a sequence that never ends by the clock, with no query inside it', async () => {
  const run = flood(`\x1b]0;${'x'.repeat(1000)}`);
  await vi.advanceTimersByTimeAsync(1);
  expect(run.shown).toHaveLength(40);
  await vi.runAllTimersAsync();
  expect(run.shown).toBe(`\x1b]0;${'x'.repeat(1000)}`);
});

it('lets go of a waiting write when it is disposed of', async () => {
  const run = flood('y\n'.repeat(500));
  await vi.advanceTimersByTimeAsync(0);
  run.pacer.dispose();
  await vi.advanceTimersByTimeAsync(0);
  expect(run.done).toBe(true);
});

it('leaves a paste that holds an answer alone', () => {
  expect(new Pacer(() => undefined).takesInput(`before${ANSWER}after`)).toBe(false);
});
