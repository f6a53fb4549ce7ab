import path from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Screen } from '../../../extension/service/features/terminals/screen';
import { ScreenModel } from '../../../extension/service/features/terminals/screen-model';
import { DIST } from '../../support/cli';
import { hostileOutput } from '../../support/escape-sequences';
import { cuts, split } from '../../support/split';
import { scaled } from '../../support/thorough';

const size = { columns: 20, rows: 6 };

function newScreen(setup = {}) {
  const losses = [];
  const screen = new Screen({
    bundles: path.join(DIST, 'service'),
    size,
    isWatched: () => false,
    onAnswer() {},
    onPrompt() {},
    onCwd() {},
    onLost: (reason) => losses.push(reason),
    ...setup,
  });
  onTestFinished(() => screen.dispose());
  const print = (text) => screen.write(Buffer.from(text));
  return { screen, losses, print, shown: async () => (await screen.replay()).toString() };
}

test('a viewer that joins at any byte ends up with the same screen, and is asked nothing', () => {
  const output = Buffer.from(
    '┌─😀漢—\r\n\x1b]0;title\x07\x1b[31mred\x1b[0m\x1b[?25l\x1b[2;5r\x1b[5;1Hone\r\ntwo\x1b[?1049hfull',
  );
  const whole = new ScreenModel(size);
  whole.write(output);
  const expected = whole.replay().toString();
  expect(expected).toMatch(/┌─😀漢[^]*two[^]*full[^]*2;5r[^]*\?25l/);

  for (let at = 0; at <= output.length; at++) {
    const [service, viewer] = [new ScreenModel(size), new ScreenModel(size)];
    service.write(Buffer.concat([Buffer.from('\x1b[6n'), output.subarray(0, at)]));
    const effects = [viewer.write(service.replay()), viewer.write(output.subarray(at))];
    expect(viewer.replay().toString(), `at byte ${at}`).toBe(expected);
    expect(effects.map(({ answers }) => answers)).toEqual(['', '']);
  }
});

test('a sequence on which xterm.js throws does not stop the screen', async () => {
  const { print, shown, losses } = newScreen();
  await print('\x1b[99;99H\x1b[1J');
  await shown();
  await print('\x1b[Hafter');
  expect(await shown()).toContain('after');
  expect(losses).toEqual([]);
});

test('a stored screen is limited too, also where it ends within a sequence', async () => {
  const { screen, print, shown, losses } = newScreen({
    stored: '\x1b[2147483647S\x1b[?1049hkept\x1b[2147483647',
  });
  expect(screen.isFullScreen).toBe(true);
  expect(await shown()).toContain('\x1b[1000S');
  await print('Inew');
  expect(await shown()).toMatch(/kept.*n/);
  expect(losses).toEqual([]);
});

test('a screen that outgrows its memory starts again from blank, and says so', async () => {
  const { print, shown, losses } = newScreen({ size: { columns: 500, rows: 50 } });
  const line = `a${'\u0301'.repeat(30)}`.repeat(500);
  for (let lines = 0; lines < 2000 && losses.length === 0; lines++) await print(line);
  expect(losses).toEqual(['it took too much memory']);
  await print('after');
  expect(await shown()).toContain('after');
});

test('a wide scrollback with a colour for each cell is kept, through replays and resizes', async () => {
  const { screen, print, shown, losses } = newScreen({ size: { columns: 300, rows: 50 } });
  const line = Array.from({ length: 299 }, (_, at) => `\x1b[4;38;2;${at % 256};1;2mx`).join('');
  await print('first\r\n' + `${line}\r\n`.repeat(2000));
  for (const columns of [310, 320]) {
    expect(await shown()).toMatch(/^first/);
    await print('more');
    screen.resize({ columns, rows: 50 });
  }
  expect(losses).toEqual([]);
});

test('after any output and any resizes, the screen replays and goes on', async () => {
  const { screen, print, shown, losses } = newScreen();
  const dimension = fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 200 }));
  const sizes = fc.record({ columns: dimension, rows: dimension });
  const property = fc.asyncProperty(hostileOutput, cuts, sizes, async (output, lengths, other) => {
    for (const part of split(
      output,
      lengths.map((length) => length + 20),
    ))
      await screen.write(part);
    screen.resize(other);
    expect(new ScreenModel(other).write(await screen.replay()).answers).toBe('');
    screen.resize(size);
    await print('\x1bcstill here');
    expect(await shown()).toContain('still here');
    expect(losses).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: scaled(50, 1500), endOnFailure: true });
});

test.each(['\x1b', '\x1b\\', '\u009c'])('a replay does not repeat a question that %j has ended', (end) => {
  const model = new ScreenModel(size);
  expect(model.write(Buffer.from(`\x1bP$qm${end}`)).answers).not.toBe('');
  expect(new ScreenModel(size).write(model.replay()).answers).toBe('');
});

test('a question is answered if nobody watched when it was asked, whoever has come or gone since', async () => {
  const answers = [];
  let isWatched = true;
  const { print, shown } = newScreen({
    isWatched: () => isWatched,
    onAnswer: (data) => answers.push(String(data)),
  });
  for (const line of ['seen', 'unseen', 'seen', 'unseen']) {
    void print(`${line}\x1b[6n\r\n`);
    isWatched = !isWatched;
  }
  await shown();
  expect(answers).toEqual(['\x1b[2;7R', '\x1b[4;7R']);
});

test('a new shell inherits no mode and no scroll region from a program that was cut off', async () => {
  const { screen, print, shown } = newScreen();
  await print('\x1b[2;5r\x1b[?1003h\x1b[?25l\x1b[?1h');
  expect(await shown()).toContain('2;5r');
  screen.resetModes(async () => {});
  expect(await shown()).not.toMatch(/2;5r|\?1003h|\?25l|\?1h/);
});
