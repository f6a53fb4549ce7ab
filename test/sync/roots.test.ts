import { cpSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { observed } from '../support/sync-doubles';
import { diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';

/** Puts another folder in its place, as unmounting a disk does. Returns how to put the old one back. */
function swap(folder, files = {}) {
  const away = `${folder}-away`;
  onTestFinished(() => rmSync(away, { recursive: true, force: true }));
  renameSync(folder, away);
  mkdirSync(folder);
  writeFiles(folder, files);
  return () => {
    rmSync(folder, { recursive: true });
    renameSync(away, folder);
  };
}

test('an empty folder in place of mine halts, and what the sandbox makes meanwhile comes to the right one', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: '1' });
  const putBack = swap(rig.folder);
  await rig.inSandbox('printf work > result');
  await rig.restart();
  for (const answer of [undefined, 'accept-deletions'])
    expect((await rig.sync.sync({ answer })).halt).toMatchObject({ reason: 'replaced-root', side: 'local' });
  expect(rig.localFiles()).toEqual({});
  putBack();
  expect((await rig.sync.sync()).halt).toBeUndefined();
  expect(rig.localFiles()).toEqual({ a: '1', result: 'work' });
});

test('going on with a restored copy deletes and overwrites nothing', async () => {
  const rig = await syncedRig(diskWorkspace(), { same: '1', edited: 'new', 'dir/added': '2' });
  swap(rig.folder, { same: '1', edited: 'old', removed: '3' });
  await rig.sync.sync();
  expect((await rig.sync.sync({ answer: 'restore' })).halt).toBeUndefined();
  const both = { same: '1', 'dir/added': '2', removed: '3' };
  expect(rig.localFiles()).toEqual({ ...both, edited: 'old' });
  expect(await rig.sandboxFiles()).toEqual({ ...both, edited: 'new' });
  expect(rig.pending()).toEqual(['conflict modify edited']);
});

test('a copy that holds all that was agreed needs no answer, and is watched although its parent was swapped', async () => {
  const parent = temporaryFolder({ 'project/a': '1' });
  const beside = { folder: path.join(parent, 'project') };
  const rig = await syncedRig(diskWorkspace(), {}, { beside, watch: true, timing: { rootCheckMs: 20 } });
  swap(parent, { 'project/a': '1', 'project/b': '2' });
  await expect.poll(rig.sandboxFiles).toEqual({ a: '1', b: '2' });
  await rig.atHome('printf 3 > c');
  await expect.poll(rig.sandboxFiles).toEqual({ a: '1', b: '2', c: '3' });
});

test('a file that lands in the wrong folder is not taken for deleted once the right one is back', async () => {
  let putBack;
  let strike = () => {};
  const wrapLocal = (files) =>
    observed(files, ({ call, at }) => call === 'apply' && at === 'start' && strike());
  const rig = await syncedRig(diskWorkspace(), { a: '1' }, { wrapLocal });
  strike = () => (putBack ??= swap(rig.folder));
  await rig.inSandbox('printf work > result');
  expect((await rig.sync.sync()).halt?.reason).toBe('replaced-root');
  expect(readFiles(rig.folder)).toEqual({ result: 'work' });
  putBack();
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ a: '1', result: 'work' });
});

test("an old copy in place of the sandbox's workspace halts, and its edits are held", async () => {
  const workspace = diskWorkspace();
  const rig = await syncedRig(workspace, { a: 'new', b: '2', c: '3', d: '4' });
  const copy = temporaryFolder();
  cpSync(workspace.root, copy, { recursive: true });
  const { b, ...older } = { ...readFiles(copy), a: 'old' };
  swap(workspace.root, older);
  expect((await rig.sync.sync()).halt).toMatchObject({ side: 'sandbox', deletions: 1 });
  expect(rig.localFiles()).toMatchObject({ a: 'new', b });
  expect(rig.pending()).toContain('held modify a');
});
