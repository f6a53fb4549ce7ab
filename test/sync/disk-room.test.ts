import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createDiskFiles } from '../../extension/files/disk-files';
import { exportFiles } from '../../extension/sync/export';
import { diskSpaceAt } from '../../extension/sync/policy/disk-room';
import { readFiles, temporaryFolder } from '../support/folders';
import { diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';

const MB = 2 ** 20;

/** On a disk of 90 MB, of which others use this much. */
async function rigWith(usedByOthers) {
  const folder = temporaryFolder();
  const sizes = () => Object.keys(readFiles(folder)).map((name) => statSync(path.join(folder, name)).size);
  const free = () => sizes().reduce((left, size) => left - size, 90 * MB - usedByOthers);
  const diskSpace = () => ({ freeBytes: free(), totalBytes: 90 * MB });
  return { free, rig: await syncedRig(diskWorkspace(), {}, { beside: { folder }, diskSpace }) };
}

test('what would fill my disk is held, the rest comes, and I can still accept it', async () => {
  const { rig, free } = await rigWith(0);
  await rig.inSandbox('for i in 1 2 3 4; do truncate -s 25M sparse$i; done; echo small > note');
  const { pending } = await rig.sync.sync();
  expect(pending.map(({ reason }) => reason)).toEqual(
    Array(2).fill(expect.stringContaining('less than 30 MB')),
  );
  expect(free()).toBeGreaterThan(30 * MB);
  expect(rig.localFiles().note).toBe('small\n');
  await rig.sync.decide('sandbox', [pending[0]]);
  expect(rig.pending()).toHaveLength(1);
});

test('on a disk that was nearly full, edits go on, but do not add up without end', async () => {
  const { rig, free } = await rigWith(65 * MB);
  for (let round = 0; round < 4; round++) {
    await rig.inSandbox(`truncate -s 6M file${round}`);
    await rig.sync.sync();
  }
  expect(rig.pending()).toEqual(['held add file2', 'held add file3']);
  expect(free()).toBe(13 * MB);
});

test('a sparse file stays sparse in the sandbox, on its way back and in the trash', async () => {
  const workspace = diskWorkspace();
  const rig = await syncedRig(workspace);
  await rig.atHome('printf start > disk; truncate -s 4M disk; printf middle >> disk; truncate -s 8M disk');
  const original = readFileSync(path.join(rig.folder, 'disk'));
  await rig.sync.sync();
  await rig.inSandbox('printf end >> disk');
  await rig.sync.sync();
  const inTrash = readdirSync(rig.trashRoot, { recursive: true, encoding: 'utf8' }).find((name) =>
    name.endsWith('0-disk'),
  );
  const copies = [
    path.join(workspace.root, 'disk'),
    path.join(rig.folder, 'disk'),
    path.join(rig.trashRoot, inTrash!),
  ];
  expect(copies.map((copy) => statSync(copy).blocks * 512 < MB)).toEqual([true, true, true]);
  const edited = Buffer.concat([original, Buffer.from('end')]);
  expect(copies.map((copy, index) => readFileSync(copy).equals(index < 2 ? edited : original))).toEqual([
    true,
    true,
    true,
  ]);
});

test('filling a sparse file of mine counts as growth', async () => {
  const { rig } = await rigWith(45 * MB);
  await rig.atHome('truncate -s 17M disk');
  await rig.sync.sync();
  await rig.inSandbox('yes | head -c 17M > disk');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held modify disk']);
});

test('an export leaves out what would fill the disk, and says so', async () => {
  const [workspace, folder] = [diskWorkspace(), temporaryFolder()];
  await workspace.run('truncate -s 70M huge; echo small > note');
  const diskSpace = () => ({ freeBytes: 90 * MB, totalBytes: 90 * MB });
  const { failed } = await exportFiles(workspace.files, createDiskFiles(folder), undefined, { diskSpace });
  expect(failed).toMatchObject([{ path: 'huge', reason: expect.stringContaining('less than 30 MB') }]);
  expect(readdirSync(folder)).toEqual(['note']);
});

test('the system says how much room there is', () => {
  const { freeBytes, totalBytes } = diskSpaceAt(temporaryFolder());
  expect(freeBytes).toBeGreaterThan(0);
  expect(totalBytes).toBeGreaterThan(freeBytes);
});
