import { expect, test } from 'vitest';
import { Screen } from '../../../extension/service/terminals/screen';

const newScreen = (onAnswer = () => {}) =>
  new Screen({ columns: 20, rows: 6 }, { onAnswer, onPrompt() {}, onCwd() {} });

test('a viewer that joins at any byte ends up with the same screen, and is asked nothing', async () => {
  const output = Buffer.from(
    '┌─😀漢\r\n\x1b]0;title\x07\x1b[31mred\x1b[0m\x1b[?25l\x1b[2;5r\x1b[5;1Hone\r\ntwo\x1b[?1049hfull',
  );
  const whole = newScreen();
  await whole.write(output);
  const expected = (await whole.replay()).toString();
  expect(expected).toMatch(/┌─😀漢[^]*two[^]*full[^]*2;5r[^]*\?25l/);

  for (let at = 0; at <= output.length; at++) {
    const answers = [];
    const [service, viewer] = [newScreen(), newScreen((answer) => answers.push(answer))];
    await service.write(Buffer.concat([Buffer.from('\x1b[6n'), output.subarray(0, at)]));
    await viewer.write(await service.replay());
    await viewer.write(output.subarray(at));
    expect((await viewer.replay()).toString(), `at byte ${at}`).toBe(expected);
    expect(answers).toEqual([]);
  }
});
