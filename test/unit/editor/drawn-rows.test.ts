import { expect, test } from 'vitest';
import { DrawnRows } from '../../../extension/editor/tree/drawn-rows';

const sandbox = (name, changes = {}) => ({
  name,
  identity: `id of ${name}`,
  state: 'running',
  terminals: [],
  sync: { mode: 'two-way', status: { phase: 'idle' } },
  ...changes,
});
const stateOf = (...sandboxes) => ({ sandboxes, tombstones: [] });

function draw() {
  const drawn = new DrawnRows();
  const [a, b] = drawn.roots(stateOf(sandbox('a'), sandbox('b')));
  return { drawn, a, b, syncOfB: drawn.keep({ kind: 'sync', sandbox: sandbox('b') }) };
}

test.each([{ state: 'paused' }, { expiresAt: 1 }, { terminals: [{ id: '1' }] }, { sync: undefined }])(
  'a change of %o redraws that sandbox alone, once',
  (changes) => {
    const { drawn, b } = draw();
    const state = stateOf(sandbox('a'), sandbox('b', changes));
    const [row, ...others] = drawn.update(state);
    expect(row).toBe(b);
    expect(others).toEqual([]);
    expect(b.sandbox).toEqual(sandbox('b', changes));
    expect(drawn.update(state)).toEqual([]);
  },
);

test("a change of sync's status redraws its row alone", () => {
  const { drawn, syncOfB } = draw();
  const sync = { mode: 'two-way', status: { phase: 'syncing' } };
  const [row, ...others] = drawn.update(stateOf(sandbox('a'), sandbox('b', { sync })));
  expect(row).toBe(syncOfB);
  expect(others).toEqual([]);
  expect(syncOfB.sandbox.sync).toEqual(sync);
});

test.each([
  ['one is added', stateOf(sandbox('a'), sandbox('b'), sandbox('c'))],
  ['one is removed', stateOf(sandbox('a'))],
  ['another takes a name', stateOf(sandbox('a'), sandbox('b', { identity: 'new' }))],
  ['a tombstone appears', { ...stateOf(sandbox('a'), sandbox('b')), tombstones: [{ name: 'c' }] }],
  ['the service goes', undefined],
])('everything is redrawn when %s', (_, state) => {
  expect(draw().drawn.update(state)).toBe('all');
});

test('nothing is redrawn while the window has yet to fetch the rows', () => {
  const drawn = new DrawnRows();
  expect(drawn.update(stateOf(sandbox('a')))).toEqual([]);
  drawn.roots(stateOf(sandbox('a')));
  expect(drawn.update(stateOf())).toBe('all');
  expect(drawn.update(stateOf(sandbox('b')))).toEqual([]);
  drawn.roots(stateOf(sandbox('b')));
  expect(drawn.update(stateOf())).toBe('all');
});
