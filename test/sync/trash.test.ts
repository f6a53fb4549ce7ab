import { expect, onTestFinished, test, vi } from 'vitest';
import { observed } from '../support/sync-doubles';
import { diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';

const DAY_MS = 24 * 60 * 60 * 1000;

async function rewrite(rig, name: string, ...texts: string[]) {
  for (const text of texts) {
    await rig.inSandbox(`printf ${text} > ${name}`);
    await rig.sync.settle();
  }
}

test('undo restores the bytes, the bit and the links of one whole pass, and trashes what it replaces', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'mine\r\n', 'dir/tool': 'run', b: '1', c: '1', d: '1' });
  await rig.atHome('chmod +x dir/tool; ln -s a link');
  await rig.sync.sync();
  await rewrite(rig, 'b', 'earlier');
  await rig.inSandbox('printf theirs > a; rm -r dir link');
  await rig.sync.sync();
  await rig.sync.disconnect();
  await rig.atHome('printf later > a');
  expect(await rig.undo({ force: true })).toEqual(['a', 'dir/tool', 'link']);
  expect(await rig.atHome('test -x dir/tool; cat link b')).toBe('mine\r\nearlier');
  expect(rig.trashed()).toContain('later');
});

test('undoing again goes further back, also once the sandbox is gone', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'mine', b: 'mine' });
  await rewrite(rig, 'a', 'first', 'second');
  await rewrite(rig, 'b', 'other');
  await rig.restart({ identity: 'second', connect: false });
  await rig.undo({ paths: ['a'] });
  expect(rig.localFiles()).toEqual({ a: 'first', b: 'other' });
  await rig.undo({ paths: ['a'] });
  expect(rig.localFiles()).toEqual({ a: 'mine', b: 'other' });
  await expect(rig.undo({ paths: ['a'] })).rejects.toMatchObject({ code: 'not-found' });
});

test('undo turns a file back into a folder, and says when a folder is in the way', async () => {
  const rig = await syncedRig(diskWorkspace(), { 'a/b': '1', c: '2' });
  await rig.inSandbox('rm -r a c; printf 3 > a; mkdir c; printf 4 > c/d');
  await rig.sync.sync();
  await expect(rig.undo()).rejects.toThrow('"c" could not be restored: a folder is in its place');
  expect(rig.localFiles()).toEqual({ 'a/b': '1', 'c/d': '4' });
  expect(rig.trashed()).toContain('3');
});

test("the user's last version outlasts any number of rewrites, restarts and sandboxes", async () => {
  const limits = { maxTrashBytes: 12 };
  const rig = await syncedRig(diskWorkspace(), { a: 'mine' }, { limits });
  const other = await syncedRig(diskWorkspace(), {}, { limits, beside: rig });
  await rewrite(rig, 'a', 'one1', 'two2');
  await other.sync.sync();
  await rewrite(other, 'a', 'thr3', 'fou4');
  await rig.sync.sync();
  await rig.restart();
  await rewrite(rig, 'a', 'fiv5', 'six6', 'sev7');
  expect(rig.trashed()).toEqual(['fiv5', 'mine', 'six6']);
});

test('a full trash holds changes back, until its contents are 30 days old', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'aaaa', b: 'bbbb' }, { limits: { maxTrashBytes: 6 } });
  await rewrite(rig, 'a', 'new');
  await rewrite(rig, 'b', 'new');
  expect(rig.sync.pending()).toMatchObject([
    { path: 'b', kind: 'held', reason: expect.stringContaining('maxTrashBytes') },
  ]);
  await expect(rig.sync.decide('sandbox', [{ path: 'b' }])).rejects.toThrow('maxTrashBytes');

  onTestFinished(() => void vi.useRealTimers());
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 29 * DAY_MS });
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ a: 'new', b: 'bbbb' });
  vi.setSystemTime(Date.now() + 2 * DAY_MS);
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ a: 'new', b: 'new' });
  expect(rig.trashed()).toEqual(['bbbb']);
});

test('an edit made just before the overwrite is kept, and leaves nothing to undo', async () => {
  let edit = () => {};
  const wrapLocal = (files) => observed(files, ({ call, at }) => call === 'apply' && at === 'item' && edit());
  const rig = await syncedRig(diskWorkspace(), { a: 'old' }, { wrapLocal });
  edit = () => rig.atHome('printf new > a');
  await rewrite(rig, 'a', 'theirs');
  expect(rig.localFiles()).toEqual({ a: 'new' });
  expect(rig.pending()).toEqual(['conflict modify a']);
  expect(await rig.undo()).toEqual([]);
});

test('sandboxes of one folder never write it at the same time', async () => {
  let writers = 0;
  let most = 0;
  const count = ({ call, at }) => {
    if (call === 'apply') most = Math.max(most, (writers += { start: 1, item: 0, end: -1 }[at]));
    return new Promise((resolve) => setTimeout(resolve, 2));
  };
  const wrapLocal = (files) => observed(files, count);
  const one = await syncedRig(diskWorkspace(), {}, { wrapLocal });
  const two = await syncedRig(diskWorkspace(), {}, { wrapLocal, beside: one });
  await one.inSandbox('printf 1 > both; touch a b c');
  await two.inSandbox('printf 2 > both; touch d e f');
  await Promise.all([one.sync.sync(), two.sync.sync()]);
  expect(most).toBe(1);
  expect(Object.keys(one.localFiles())).toHaveLength(7);
  expect([...one.pending(), ...two.pending()]).toEqual(['conflict modify both']);
});
