import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readFiles } from '../support/folders';
import { denying, observed } from '../support/sync-doubles';
import { createRig, diskWorkspace, numbered, syncedRig } from '../support/sync-scenarios/rig';

const neverCommitting = { timing: { commitMs: 1e9 } };
const STORED = path.join(import.meta.dirname, '../fixtures/stored');

test('the agreed state is stored only after both sides have flushed', async () => {
  const stored = [];
  const wrap = (files) =>
    observed(files, ({ call, at }) => call === 'flush' && at === 'end' && stored.push(isStored()));
  const rig = await createRig(
    diskWorkspace(),
    { a: '1' },
    { wrapLocal: wrap, wrapSandbox: wrap, concurrent: true, ...neverCommitting },
  );
  const isStored = () => 'agreed.json' in readFiles(rig.stateFolder);
  await rig.sync.settle();
  expect(stored).toEqual([]);
  await rig.sync.sync();
  expect([...stored, isStored()]).toEqual([false, false, true]);
});

test("another sandbox's agreed state deletes nothing", async () => {
  const rig = await syncedRig(diskWorkspace(), { a: '1' });
  await rig.inSandbox('rm a');
  await rig.restart({ identity: 'second' });
  await rig.sync.sync();
  expect(await rig.sandboxFiles()).toEqual({ a: '1' });
});

test.each([false, true])('after a kill, what was copied is recognised (rewound: %s)', async (rewound) => {
  const rig = await syncedRig(
    diskWorkspace(),
    { again: '1', reverted: '1', recreated: '1', pulled: '1' },
    neverCommitting,
  );
  await rig.atHome('printf 2 > again; printf 2 > reverted; rm recreated; printf 2 > fleeting');
  await rig.inSandbox('printf 2 > pulled');
  await rig.sync.settle();
  await rig.restart({ killed: true, rewound });
  await rig.atHome('printf 3 > again; printf 1 > reverted; printf 1 > recreated; rm fleeting');
  expect(await rig.sync.sync()).toMatchObject({ pending: [], toLocal: 0 });
  expect(await rig.sandboxFiles()).toEqual({ again: '3', reverted: '1', recreated: '1', pulled: '2' });
});

test.each(['a kill', 'a lost link'])(
  'writes that a crash lost are made again without a question, after %s',
  async (how) => {
    let isDead = false;
    const die = () => isDead && Promise.reject(new Error('The link is gone.'));
    const rig = await syncedRig(
      diskWorkspace(),
      { old: '1', empty: '1', theirs: '1' },
      { ...neverCommitting, wrapSandbox: (files) => observed(files, die) },
    );
    await rig.atHome('printf 2 > old; printf 2 > empty; mkdir dir; printf 2 > dir/missing');
    await rig.inSandbox('printf 2 > theirs');
    await rig.sync.settle();
    await rig.inSandbox('printf 1 > old; : > empty; rm -r dir; printf 1 > theirs');
    isDead = true;
    await (how === 'a kill'
      ? rig.restart({ killed: true, rewound: true })
      : rig.reconnect({ rewound: true }));
    isDead = false;
    await rig.sync.sync();
    expect(rig.localFiles()).toEqual({ old: '2', empty: '2', 'dir/missing': '2', theirs: '2' });
    expect(await rig.sandboxFiles()).toEqual({ ...rig.localFiles(), theirs: '1' });
    expect(rig.pending()).toEqual(['held modify theirs']);
  },
);

test('a rewind is remembered through a kill before the first pass', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'new' });
  await rig.inSandbox('printf old > a');
  await rig.reconnect({ rewound: true });
  await rig.restart({ killed: true });
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held modify a']);
});

test('what a rewind held flows again once it is changed, and later work is not held', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'new', b: 'new' });
  await rig.inSandbox('printf old > a; printf old > b; mkdir dir; printf old > dir/c');
  await rig.reconnect({ rewound: true });
  await rig.sync.sync();
  await rig.inSandbox('printf newer > a; touch b; printf newer > dir/d');
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ a: 'newer', b: 'new', 'dir/d': 'newer' });
  await rig.restart({ connect: false });
  expect(rig.pending()).toEqual(['held modify b', 'held add dir/c']);
  expect(rig.sync.sandboxOnly().unsynced).toEqual(['b', 'dir/c']);
});

test('a folder that could not be read after a rewind is still doubted when it can', async () => {
  let denied = '-';
  const rig = await syncedRig(
    diskWorkspace(),
    { 'dir/a': 'new' },
    { wrapSandbox: (files) => denying(files, (at) => at === denied) },
  );
  await rig.inSandbox('printf old > dir/a');
  denied = 'dir';
  await rig.reconnect({ rewound: true });
  await rig.sync.sync();
  denied = '-';
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held modify dir/a']);
});

test('a sandbox that resumes empty halts, and can be restored', async () => {
  const rig = await syncedRig(diskWorkspace(), numbered(6));
  await rig.inSandbox('rm *');
  await rig.reconnect({ rewound: true });
  expect((await rig.sync.sync()).halt?.deletions).toBe(6);
  expect(await rig.sync.sync({ answer: 'restore' })).toEqual({
    toSandbox: 6,
    toLocal: 0,
    pending: [],
    skipped: [],
    failed: [],
  });
});

test('a scan that breaks off deletes nothing', async () => {
  let breaking = false;
  const wrapSandbox = (files) => ({
    ...files,
    async *scan(folders) {
      if (!breaking) return yield* files.scan(folders);
      yield { folder: '', entries: [] };
      throw new Error('The link is gone.');
    },
  });
  const rig = await syncedRig(diskWorkspace(), { a: '1' }, { wrapSandbox });
  breaking = true;
  await expect(rig.sync.sync()).rejects.toThrow('The link is gone.');
  breaking = false;
  expect(await rig.sync.sync()).toMatchObject({ toLocal: 0, toSandbox: 0 });
  expect(rig.localFiles()).toEqual({ a: '1' });
});

test('disconnecting does not wait for ever for a sandbox that never answers', async () => {
  const hung = vi.fn(() => new Promise(() => {}));
  const rig = await createRig(
    diskWorkspace(),
    { a: '1' },
    { wrapSandbox: (files) => ({ ...files, apply: hung, flush: hung }) },
  );
  const failure = rig.sync.sync().catch((error) => error.code);
  await vi.waitFor(() => expect(hung).toHaveBeenCalled(), 60_000);
  onTestFinished(() => void vi.useRealTimers());
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  const disconnected = rig.sync.disconnect();
  await vi.runAllTimersAsync();
  await disconnected;
  expect(await failure).toBe('unavailable');
});

test.each([
  ['agreed.json', '{"format":1'],
  ['agreed.json', '{"format":2}'],
  ['journal.jsonl', '{"format":2,"identity":"first","first":0}\n'],
])('a damaged or newer %s is reported and left alone: %s', async (name, content) => {
  const rig = await syncedRig(diskWorkspace(), { a: '1' });
  await rig.sync.disconnect();
  writeFileSync(path.join(rig.stateFolder, name), content);
  await expect(rig.restart()).rejects.toMatchObject({ code: 'damaged' });
  expect(readFileSync(path.join(rig.stateFolder, name), 'utf8')).toBe(content);
});

test('the first format of the agreed state and of the journal still opens', async () => {
  const rig = await createRig(diskWorkspace(), { deleted: '1', held: 'new', pushed: '3' });
  await rig.inSandbox('printf old > held; printf 2 > pushed');
  await rig.sync.disconnect();
  cpSync(path.join(STORED, 'sync-1'), rig.stateFolder, { recursive: true });
  await rig.restart();
  expect(rig.pending()).toEqual(['held modify held']);
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held modify held']);
  expect(rig.localFiles()).toEqual({ held: 'new', pushed: '3' });
  expect(await rig.sandboxFiles()).toEqual({ held: 'old', pushed: '3' });
});
