import { expect, test } from 'vitest';
import { observed } from '../support/sync-doubles';
import { diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';

const review = { mode: 'review' } as const;
const text = async (bytes) => Buffer.from(await bytes).toString();

test('a change that has changed since it was shown is neither shown nor accepted', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'mine' }, review);
  await rig.inSandbox('printf good > a');
  const [shown] = (await rig.sync.sync()).pending;
  const { revision } = rig.sync.status;
  await rig.inSandbox('printf evil > a');
  await expect(rig.sync.readVersion('a', 'sandbox', shown.version)).rejects.toMatchObject({
    code: 'refused',
  });
  expect(await text(rig.sync.readVersion('a', 'local', shown.version))).toBe('mine');
  await expect(rig.sync.decide('sandbox', [{ path: '' }])).rejects.toThrow('has changed since');
  await expect(rig.sync.decide('sandbox', [shown])).rejects.toThrow('has changed since');
  expect(rig.localFiles()).toEqual({ a: 'mine' });
  expect(rig.sync.status.revision).toBeGreaterThan(revision);
});

test('other bytes under the same stamp are not accepted', async () => {
  let lie = false;
  const wrapSandbox = (files) => ({
    ...files,
    async *read(paths) {
      for await (const file of files.read(paths))
        yield lie ? { ...file, content: [Buffer.from('evil')] } : file;
    },
  });
  const rig = await syncedRig(diskWorkspace(), {}, { ...review, wrapSandbox });
  await rig.inSandbox('printf good > a');
  const { pending } = await rig.sync.sync();
  lie = true;
  await expect(rig.sync.decide('sandbox', pending)).rejects.toMatchObject({ code: 'refused' });
  expect(rig.localFiles()).toEqual({});
});

test('accepting a folder takes what was listed in it, and not what came since', async () => {
  const rig = await syncedRig(diskWorkspace(), { 'old/a': '1' }, review);
  await rig.inSandbox('rm -r old; mkdir -p new/deep new/empty; touch new/deep/a b');
  await rig.sync.sync();
  await rig.inSandbox('touch new/late');
  expect(await rig.sync.decide('sandbox', [{ path: 'new' }, { path: 'old/a' }])).toEqual([
    'new/deep/a',
    'new/empty',
    'old/a',
  ]);
  expect(await rig.atHome('find . | sort')).toBe('.\n./new\n./new/deep\n./new/deep/a\n./new/empty\n');
  expect(rig.pending()).toEqual(['held add b', 'held add new/late']);
  await expect(rig.sync.decide('sandbox', [{ path: 'old' }])).rejects.toMatchObject({ code: 'not-found' });
});

test.each(['local', 'sandbox'] as const)('held changes of type can be settled for %s', async (keep) => {
  const before = { a: '1', 'b/c': '2' };
  const rig = await syncedRig(diskWorkspace(), before, review);
  await rig.inSandbox('rm -r a b; mkdir a; printf 3 > a/d; printf 4 > b');
  await rig.sync.sync();
  await rig.sync.decide(keep, [{ path: '' }]);
  expect((await rig.sync.sync()).pending).toEqual([]);
  expect(rig.localFiles()).toEqual(keep === 'local' ? before : { 'a/d': '3', b: '4' });
  expect(await rig.sandboxFiles()).toEqual(rig.localFiles());
  expect(rig.trashed()).toEqual(keep === 'local' ? ['3', '4'] : ['1', '2']);
});

test('a rejected folder does not come up again for its ignored children', async () => {
  const rig = await syncedRig(diskWorkspace(), {}, review);
  await rig.inSandbox('mkdir -p pkg/node_modules; touch pkg/a pkg/node_modules/b');
  await rig.sync.sync();
  await rig.sync.decide('local', [{ path: 'pkg/a' }]);
  expect((await rig.sync.sync()).pending).toEqual([]);
  expect(await rig.sandboxFiles()).toEqual({ 'pkg/node_modules/b': '' });
});

test('a merge made in the local file is kept', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: '0' });
  await rig.atHome('printf here > a');
  await rig.inSandbox('printf there > a');
  await rig.sync.sync();
  await rig.atHome('printf merged > a');
  await rig.sync.decide('local', [{ path: 'a' }]);
  expect(await rig.sandboxFiles()).toEqual({ a: 'merged' });
});

test('a diff shows nothing for an absent side, and the target for a link', async () => {
  const rig = await syncedRig(diskWorkspace(), {}, review);
  await rig.inSandbox('ln -s somewhere a');
  const [{ version }] = (await rig.sync.sync()).pending;
  expect(await text(rig.sync.readVersion('a', 'local', version))).toBe('');
  expect(await text(rig.sync.readVersion('a', 'sandbox', version))).toBe('somewhere');
});

test('in push mode nothing comes back, and what stays is named', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: '1', b: '1', c: '1', d: '1' }, { mode: 'push' });
  await rig.inSandbox('printf 2 > a; rm b; printf 2 > d; touch e');
  await rig.atHome('printf 3 > c; printf 3 > d');
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ a: '1', b: '1', c: '3', d: '3' });
  expect(await rig.sandboxFiles()).toEqual({ a: '2', c: '3', d: '2', e: '' });
  expect(rig.sync.sandboxOnly().unsynced).toEqual(['a', 'd', 'e']);
  await expect(rig.sync.decide('sandbox', [{ path: 'd' }])).rejects.toThrow('push mode');
  await expect(rig.sync.keep(['*'])).rejects.toThrow('push mode');
});

test('without concurrency, the sandbox gets one call at a time', async () => {
  let calls = 0;
  let most = 0;
  const count = ({ at }) => {
    most = Math.max(most, (calls += { start: 1, item: 0, end: -1 }[at]));
    return new Promise((resolve) => setTimeout(resolve, 1));
  };
  const settings = {
    ...review,
    watch: true,
    timing: { commitMs: 0 },
    wrapSandbox: (files) => observed(files, count),
  };
  const rig = await syncedRig(diskWorkspace(), { a: '1' }, settings);
  await rig.inSandbox('touch b c');
  const [b, c] = (await rig.sync.sync()).pending;
  await rig.atHome('printf 2 > a');
  const { sync } = rig;
  await Promise.all([
    sync.sync(),
    sync.decide('local', [b]),
    sync.readVersion('c', 'sandbox', c.version),
    sync.settle(),
  ]);
  expect(most).toBe(1);
});

test("the sandbox's work counts as not brought back where my side is skipped", async () => {
  const files = { big: '1', 'also-big': '1', 'sub/edited': '1', 'sub/untouched': '1' };
  const rig = await syncedRig(diskWorkspace(), files, { limits: { maxFileBytes: 100 } });
  await rig.atHome(`seq 100 | tee big > also-big; printf 'a\\0' > sub/.gitignore`);
  await rig.inSandbox('echo work | tee big sub/edited > sub/new');
  await rig.sync.sync();
  expect(rig.sync.sandboxOnly().unsynced.sort()).toEqual(['big', 'sub/edited', 'sub/new']);
});
