import { expect, it } from 'vitest';
import { parseAction } from '../../../extension/cli/screen-actions';
import { keysOfChord, keysOfText } from '../../../extension/client/keysyms';
import { checkActions } from '../../../extension/client/screen';

const read = (...given: string[]) => checkActions(given.map(parseAction));

it.each([
  ['move 1,2', { x: 1, y: 2 }],
  ['click 1 2', { x: 1, y: 2, button: 'left', count: 1 }],
  ['click 1 2 right 2', { x: 1, y: 2, button: 'right', count: 2 }],
  ['drag 1 2 3 4 middle', { x: 1, y: 2, toX: 3, toY: 4, button: 'middle' }],
  ['scroll 1 2 up', { x: 1, y: 2, direction: 'up', steps: 3 }],
  ['type  007 {a}\n', { text: ' 007 {a}\n' }],
  ['key 1', { keys: '1' }],
  ['clipboard ', { text: '' }],
  ['wait 50', { ms: 50 }],
])('reads %j', (given, values) => {
  expect(read(given)).toEqual([{ action: given.split(' ')[0], ...values }]);
});

it.each([
  ['jump 1 2', 'the actions are move, click, drag'],
  ['constructor', 'the actions are'],
  ['click', 'write it as one argument, "click X Y'],
  ['click -1 2', 'write it as one argument'],
  ['click 1 2 4', 'count: '],
  ['scroll 1 2 sideways', 'direction: '],
  ['wait 60001', 'ms: '],
  ['key ctrl+', '"" is no key'],
  ['type \x1b[31m', '"\\u001b" cannot be typed'],
  ['type \ud800', 'cannot be typed'],
  [`type ${'x'.repeat(10_001)}`, 'text: Too big'],
  [`clipboard ${'é'.repeat(140_000)}`, 'more than 256 kB'],
  ['{"action":"move","x":1.5,"y":2}', 'x: '],
  ['{"action":"click","x":1,"y":2,"buton":"right"}', 'buton'],
  ['{"action"', 'not valid JSON'],
])('refuses bad action %#, and says which and why', (given, reason) => {
  expect(() => read('wait 0', given)).toThrow('Action 2 is refused');
  expect(() => read('wait 0', given)).toThrow(reason);
});

it('refuses what is no list, or too long a one', () => {
  for (const given of [undefined, 'click', Array(501).fill({ action: 'wait', ms: 0 })])
    expect(() => checkActions(given)).toThrow('at most 500 actions');
});

it('presses Shift with a letter only if the chord names it', () => {
  expect(['Ctrl+T', 'ctrl+shift+t', 'T', 'ctrl++', '+'].map(keysOfChord)).toEqual([
    ['Ctrl', 't'],
    ['ctrl', 'shift', 'T'],
    ['T'],
    ['ctrl', '+'],
    ['+'],
  ]);
});

it("presses Enter once for any system's line ending", () => {
  expect(keysOfText('a\r\nb\n😀')).toEqual(['a', '\n', 'b', '\n', '😀']);
});
