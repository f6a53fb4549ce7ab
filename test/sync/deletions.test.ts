import { mkdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { observed } from '../support/sync-doubles';
import { diskWorkspace, numbered, syncedRig } from '../support/sync-scenarios/rig';

const removing = (amount: number) => `rm ${Object.keys(numbered(amount)).join(' ')}`;
const countOf = (rig) => Object.keys(rig.localFiles()).length;

test.each([
  { synced: 2, deleted: 2, halts: false },
  { synced: 3, deleted: 3, halts: true },
  { synced: 4, deleted: 4, halts: true },
  { synced: 6, deleted: 3, halts: false },
  { synced: 5, deleted: 5, halts: true },
  { synced: 10, deleted: 5, halts: false },
  { synced: 11, deleted: 6, halts: true },
  { synced: 1100, deleted: 499, halts: false },
  { synced: 1100, deleted: 500, halts: true },
])('deleting $deleted of $synced files halts: $halts', async ({ synced, deleted, halts }) => {
  const rig = await syncedRig(diskWorkspace(), numbered(synced));
  await rig.inSandbox(removing(deleted));
  expect((await rig.sync.sync()).halt?.deletions).toBe(halts ? deleted : undefined);
  expect(countOf(rig)).toBe(halts ? synced : synced - deleted);
});

test('`rm -rf *` halts, however many dotfiles it spares', async () => {
  const rig = await syncedRig(diskWorkspace(), { ...numbered(3), ...numbered(20, (i) => `.cache/${i}`) });
  await rig.inSandbox('rm -rf *');
  expect((await rig.sync.sync()).halt?.deletions).toBe(3);
});

test('slow deletions add up, also across a restart, until they are accepted', async () => {
  const rig = await syncedRig(diskWorkspace(), numbered(8));
  const remove = async (name) => (await rig.inSandbox(`rm ${name}`), (await rig.sync.sync()).halt);
  for (const name of ['f0', 'f1', 'f2', 'f3']) expect(await remove(name)).toBeUndefined();
  await rig.restart();
  expect(await remove('f4')).toMatchObject({ deletions: 1, message: expect.stringContaining('after 4') });
  expect(countOf(rig)).toBe(4);
  await rig.sync.sync({ answer: 'accept-deletions' });
  expect(await remove('f5')).toBeUndefined();
  expect(countOf(rig)).toBe(2);
});

test('a deletion stops counting after a while, and once the file is back under any name', async () => {
  const old = await syncedRig(diskWorkspace(), numbered(4), { timing: { deletionsMs: 0 } });
  for (const name of ['f0', 'f1', 'f2']) await old.inSandbox(`rm ${name}`).then(() => old.sync.sync());
  expect(countOf(old)).toBe(1);

  const rig = await syncedRig(diskWorkspace(), numbered(4));
  for (const script of ['rm f0 f1', 'echo new > f0; printf "text 1" > moved', 'rm f2 f3']) {
    await rig.inSandbox(script);
    expect((await rig.sync.sync()).halt).toBeUndefined();
  }
});

test("files that the sandbox made neither count nor hide the user's, until the user edits them", async () => {
  const rig = await syncedRig(diskWorkspace(), numbered(4));
  const halt = async (script) => (await rig.inSandbox(script), (await rig.sync.sync()).halt?.deletions);
  const make = (amount) => `mkdir out; for i in $(seq ${amount}); do echo $i > out/$i; done`;
  await halt(make(20));
  await rig.restart();
  expect(await halt('rm -r out')).toBeUndefined();
  await halt(make(20));
  expect(await halt('rm f*')).toBe(4);
  await rig.sync.sync({ answer: 'restore' });
  await rig.atHome('for f in out/*; do echo mine >> $f; done');
  await rig.sync.sync();
  expect(await halt('rm -r out')).toBe(20);
});

test.each([
  ['edited', 'for f in f*; do echo more >> $f; done'],
  ['moved', 'mkdir elsewhere; mv f* elsewhere'],
])("the user's files still count after the sandbox has %s them", async (_how, script) => {
  const rig = await syncedRig(diskWorkspace(), numbered(4));
  await rig.inSandbox(script);
  expect((await rig.sync.sync()).halt).toBeUndefined();
  await rig.sync.sync();
  await rig.inSandbox('rm -r *');
  expect((await rig.sync.sync()).halt?.deletions).toBe(4);
});

test("nothing is deleted here once Sandpiper's own state has been", async () => {
  const rig = await syncedRig(diskWorkspace(), numbered(1));
  rmSync(rig.stateFolder, { recursive: true });
  mkdirSync(rig.stateFolder);
  await rig.inSandbox('rm f0');
  await expect(rig.sync.sync()).rejects.toThrow(/state .* was deleted/);
  expect(countOf(rig)).toBe(1);
});

test('moves do not count, even when the copy came a pass earlier', async () => {
  const rig = await syncedRig(
    diskWorkspace(),
    numbered(12, (index) => `a/f${index}`),
  );
  await rig.inSandbox('mv a b');
  expect((await rig.sync.sync()).halt).toBeUndefined();
  await rig.inSandbox('cp -r b c');
  await rig.sync.sync();
  await rig.inSandbox('rm -r b');
  expect((await rig.sync.sync()).halt).toBeUndefined();
  expect(await rig.atHome('ls')).toBe('c\n');
});

test('a move into an ignored or a held place does count', async () => {
  const rig = await syncedRig(diskWorkspace(), {
    ...numbered(3, (i) => `a/${i}`),
    ...numbered(3, (i) => `b/${i}`),
  });
  await rig.inSandbox('mv a node_modules; mv b .vscode');
  expect((await rig.sync.sync()).halt?.deletions).toBe(6);
});

test('deletions that come one by one are judged together', async () => {
  const workspace = diskWorkspace();
  let left = 0;
  const drip = ({ call, at }) =>
    call === 'scan' && at === 'start' && left > 0 && rmSync(path.join(workspace.root, `f${--left}`));
  const rig = await syncedRig(workspace, numbered(8), {
    wrapSandbox: (files) => observed(files, drip),
    timing: { quietMs: 20 },
  });
  left = 7;
  expect((await rig.sync.sync()).halt?.deletions).toBe(7);
  expect(countOf(rig)).toBe(8);
});

test('a halt lasts through a restart and a partial repair, while local edits go on', async () => {
  const rig = await syncedRig(diskWorkspace(), numbered(6), { watch: true });
  await rig.sync.disconnect();
  await rig.inSandbox(removing(6));
  await rig.reconnect();
  await expect.poll(() => rig.sync.status.phase).toBe('halted');
  await rig.restart();
  await rig.atHome('for f in f0 f1 f2; do printf edited > $f; done');
  await expect.poll(rig.sandboxFiles).toEqual({ f0: 'edited', f1: 'edited', f2: 'edited' });
  expect((await rig.sync.sync()).halt?.deletions).toBe(3);
  expect(countOf(rig)).toBe(6);
});

test('accepting covers no more deletions than were shown, and no held one', async () => {
  const rig = await syncedRig(diskWorkspace(), { ...numbered(8), '.envrc': '' });
  await rig.inSandbox(`${removing(6)} .envrc`);
  await rig.sync.sync();
  await rig.inSandbox('rm f6');
  expect((await rig.sync.sync({ answer: 'accept-deletions' })).halt?.deletions).toBe(7);
  await rig.sync.sync({ answer: 'accept-deletions' });
  expect(Object.keys(rig.localFiles())).toEqual(['.envrc', 'f7']);
});

test("a missing sandbox's root halts, however few the files, and can be restored", async () => {
  const workspace = diskWorkspace();
  const rig = await syncedRig(workspace, { 'dir/a': '1' });
  rmSync(workspace.root, { recursive: true });
  expect((await rig.sync.sync()).halt).toMatchObject({ reason: 'missing-root', deletions: 1 });
  expect((await rig.sync.sync({ answer: 'restore' })).halt).toBeUndefined();
  expect(await rig.sandboxFiles()).toEqual({ 'dir/a': '1' });
});

test('a missing local folder deletes nothing in the sandbox, and sync goes on when it is back', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: '1' }, { watch: true });
  renameSync(rig.folder, `${rig.folder}-away`);
  try {
    await expect.poll(() => rig.sync.status.halt?.reason).toBe('missing-root');
    await rig.sync.sync({ answer: 'accept-deletions' });
    await rig.inSandbox('printf 2 >> a');
  } finally {
    renameSync(`${rig.folder}-away`, rig.folder);
  }
  await expect.poll(rig.localFiles).toEqual({ a: '12' });
});

test.each([
  ['atHome', 'mv a a~', 'printf new > a; rm a~'],
  ['atHome', ': > a', 'printf new > a'],
  ['inSandbox', 'mv a a~', 'printf new > a; rm a~'],
  ['inSandbox', ': > a', 'printf new > a'],
])(
  'a save %s that starts with `%s` arrives as one change, and holds up no other',
  async (side, first, second) => {
    const applied = [];
    const wrap = (files) => observed(files, ({ call, paths }) => call === 'apply' && applied.push(...paths));
    const settings = {
      watch: true,
      wrapLocal: wrap,
      wrapSandbox: wrap,
      timing: { settleMs: 100_000, quietMs: 100_000 },
    };
    const rig = await syncedRig(diskWorkspace(), { a: 'old' }, settings);
    const otherSide = side === 'atHome' ? rig.sandboxFiles : rig.localFiles;
    applied.length = 0;
    await rig[side](`${first}; printf 1 > staged~; mv staged~ b`);
    await expect.poll(otherSide).toEqual({ a: 'old', b: '1' });
    await rig[side](second);
    await expect.poll(otherSide).toEqual({ a: 'new', b: '1' });
    expect(new Set(applied)).toEqual(new Set(['a', 'b']));
    await expect.poll(rig.trashed).toEqual(side === 'atHome' ? [] : ['old']);
  },
);
