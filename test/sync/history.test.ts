import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { trashDirectoryOf } from '../../extension/sync/trash/shared-folder';
import { diskWorkspace, syncedRig, trashed } from '../support/sync-scenarios/rig';

const STORED = path.resolve(import.meta.dirname, '../fixtures/stored');
/** Enough files that deleting a few is no halt. */
const BYSTANDERS = Object.fromEntries([...'uvwxyz'].map((name) => [`other/${name}`, name]));

async function inSandbox(rig, ...scripts: string[]) {
  for (const script of scripts) {
    await rig.inSandbox(script);
    await rig.sync.sync();
  }
}

async function listed(rig, owner?) {
  const { entries } = await rig.history().list(owner);
  return entries.map(({ path, action, author }) => `${path} ${action} ${author}`);
}

async function newest(rig, file: string) {
  return (await rig.history().list()).entries.find((entry) => entry.path === file);
}

function batchesOf(rig) {
  const trash = trashDirectoryOf(rig.folder, rig.trashRoot);
  return readdirSync(trash).map((name) => path.join(trash, name));
}

test('the history lists what was overwritten, deleted and moved, newest first and by sandbox', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'mine', gone: 'gone', old: 'same', ...BYSTANDERS });
  const other = await syncedRig(diskWorkspace(), {}, { beside: rig, identity: 'second' });
  await inSandbox(rig, 'printf 1 > a', 'rm gone', 'mv old new');
  await other.sync.sync();
  await inSandbox(other, 'printf 2 > a');
  await rig.restart({ connect: false });
  expect(await listed(rig)).toEqual([
    'a overwritten sandbox',
    'old moved user',
    'gone deleted user',
    'a overwritten user',
  ]);
  expect(await listed(rig, { name: 'SECOND' })).toEqual(['a overwritten sandbox']);
});

test('a rejected version and the loser of a conflict can be compared and restored', async () => {
  const rig = await syncedRig(diskWorkspace(), { held: 'mine', both: 'base' }, { mode: 'review' });
  await rig.atHome('printf mine > both');
  await inSandbox(rig, 'printf theirs > held; chmod +x held; printf theirs > both');
  await rig.sync.decide('local', [{ path: 'held' }]);
  await rig.sync.decide('sandbox', [{ path: 'both' }]);
  expect(await listed(rig)).toEqual(['both overwritten user', 'held rejected sandbox']);

  const { id } = await newest(rig, 'held');
  const { then, now } = await rig.history().compare(id, 'held');
  expect([then, now].map(({ kind, content }) => `${kind} ${Buffer.from(content)}`)).toEqual([
    'executable theirs',
    'file mine',
  ]);
  await rig.history().restore([id], { force: true });
  await rig.history().restore([(await newest(rig, 'both')).id]);
  expect(rig.localFiles()).toEqual({ held: 'theirs', both: 'mine' });
});

test('a link that leads out of the folder does not get in by being rejected and restored', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'base' });
  await rig.atHome('printf mine > a');
  await inSandbox(rig, 'ln -sf ../outside a');
  await rig.sync.decide('local', [{ path: 'a' }]);
  const restoring = rig.history().restore([(await newest(rig, 'a')).id], { force: true });
  await expect(restoring).rejects.toThrow('may lead out of the folder');
  expect(rig.localFiles()).toEqual({ a: 'mine' });
});

describe('a newer edit', () => {
  test.each([
    ['of an overwritten file', 'printf theirs > d/a', 'printf edit >> d/a', 'd/a'],
    ['in the place of a deleted file', 'rm d/a', 'printf edit > d/a', 'd/a'],
    ['in the place of its folder', 'rm -r d', 'printf edit > d', 'd'],
    ['of the mode', 'printf theirs > d/a', 'chmod +x d/a', 'd/a'],
  ])('%s is replaced only by force, and comes back when that is undone', async (_, theirs, mine, edited) => {
    const rig = await syncedRig(diskWorkspace(), { 'd/a': 'mine', ...BYSTANDERS });
    await inSandbox(rig, theirs);
    await rig.atHome(mine);
    await rig.sync.sync();
    const before = rig.localFiles();
    expect(await rig.undo()).toMatchObject({ outcome: 'would-replace', edited: [edited] });
    expect(rig.localFiles()).toEqual(before);

    expect(await rig.undo({ force: true })).toEqual(['d/a']);
    expect(rig.localFiles()['d/a']).toBe('mine');
    await rig.history().restore([(await newest(rig, edited)).id]);
    expect(rig.localFiles()).toEqual(before);
  });

  test('is told from what sync wrote, also with the sandbox gone', async () => {
    const rig = await syncedRig(diskWorkspace(), { a: 'mine', b: 'mine' });
    await inSandbox(rig, 'printf theirs > a; printf theirs > b');
    await rig.restart({ identity: 'second', connect: false });
    await rig.atHome('touch a; printf edit > b');
    expect(await rig.undo()).toMatchObject({ edited: ['b'] });
    expect(await rig.undo({ paths: ['a'] })).toEqual(['a']);
  });
});

test('an undo that was taken back can be made again', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'mine', ...BYSTANDERS });
  await inSandbox(rig, 'rm a');
  await rig.undo();
  await rig.history().restore([(await newest(rig, 'a')).id]);
  expect(rig.localFiles()).toEqual(BYSTANDERS);
  expect(await rig.undo()).toEqual(['a']);
});

test("undo stays out of another sandbox's history", async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'mine' });
  await inSandbox(rig, 'printf theirs > a');
  const other = await syncedRig(diskWorkspace(), {}, { beside: rig, identity: 'second' });
  expect(await other.undo()).toEqual([]);
  await expect(other.undo({ paths: ['a'] })).rejects.toMatchObject({ code: 'not-found' });
  expect(rig.localFiles()).toEqual({ a: 'theirs' });
});

test('undo gets at a deleted file while another keeps changing', async () => {
  const rig = await syncedRig(diskWorkspace(), { precious: 'mine', ...BYSTANDERS });
  await inSandbox(rig, 'rm precious', ...[1, 2, 3, 4].map((line) => `printf ${line} >> log`));
  const result = await rig.history().undo({ name: 'first' });
  expect(result).toMatchObject({ paths: ['precious'], passedOver: ['log'] });
  expect(rig.localFiles()).toMatchObject({ precious: 'mine', log: '1234' });
  expect(await rig.undo()).toEqual(['log']);
});

test("undoing all brings back the user's last version of each file, and leaves the sandbox's own", async () => {
  const rig = await syncedRig(diskWorkspace(), { a: 'mine', b: 'mine' });
  await inSandbox(rig, 'printf 1 > a; printf 1 > c', 'printf 2 > a; printf 2 > c', 'printf 3 > b');
  expect(await rig.undo({ all: true })).toEqual(['a', 'b']);
  expect(rig.localFiles()).toEqual({ a: 'mine', b: 'mine', c: '2' });
});

describe('damage', () => {
  test.each([
    ['damaged', (record) => writeFileSync(record, '{')],
    ['missing', (record) => rmSync(record)],
  ])('a record that is %s is reported, keeps its files, and works once it is mended', async (word, spoil) => {
    const rig = await syncedRig(diskWorkspace(), { a: 'mine' });
    await inSandbox(rig, 'printf first > a', 'printf second > a');
    const directory = batchesOf(rig)[1];
    const record = path.join(directory, 'record.json');
    const good = readFileSync(record);
    spoil(record);
    await rig.restart();

    const refusal = { code: 'damaged', message: expect.stringMatching(`is ${word}.*${directory}`) };
    await expect(rig.undo()).rejects.toMatchObject(refusal);
    await expect(rig.undo({ paths: ['a'] })).rejects.toMatchObject(refusal);
    expect((await rig.history().list()).damaged).toMatchObject([{ directory, files: ['0-a'] }]);
    expect(rig.trashed()).toEqual(['first', 'mine']);

    writeFileSync(record, good);
    await rig.undo();
    expect(rig.localFiles()).toEqual({ a: 'first' });
  });

  test('a copy that was cut short replaces nothing', async () => {
    const rig = await syncedRig(diskWorkspace(), { a: 'mine' });
    await inSandbox(rig, 'printf theirs > a');
    writeFileSync(path.join(batchesOf(rig)[0], '0-a'), 'm');
    await expect(rig.undo()).rejects.toThrow('The copy of "a" is missing or damaged');
    expect(rig.localFiles()).toEqual({ a: 'theirs' });
  });

  test('a batch that a kill left without a record is cleared away', async () => {
    const rig = await syncedRig(diskWorkspace());
    const directory = path.join(
      trashDirectoryOf(rig.folder, rig.trashRoot),
      '2020-01-01T00-00-00.000Z-00000000',
    );
    mkdirSync(directory, { recursive: true });
    for (const name of ['unfinished', '0-a']) writeFileSync(path.join(directory, name), '');
    await rig.restart();
    expect(await rig.history().list()).toMatchObject({ entries: [], damaged: [] });
    expect(batchesOf(rig)).toEqual([]);
  });
});

test('the first format of the trash still opens, and belongs to the sandboxes of its time', async () => {
  const rig = await syncedRig(diskWorkspace());
  cpSync(path.join(STORED, 'trash-1'), trashDirectoryOf(rig.folder, rig.trashRoot), { recursive: true });
  await rig.restart();
  expect(await listed(rig)).toEqual(['dir/tool overwritten user', 'link overwritten user']);
  const { time } = await newest(rig, 'link');
  expect(await listed(rig, { name: 'later', createdAt: time + 1 })).toEqual([]);
  expect(await rig.undo()).toEqual(['dir/tool', 'link']);
  expect(await rig.atHome('test -x link; cat link')).toBe('run');
});

test("the trash leaves room on its disk: it drops the sandbox's rewrites, and then holds changes back", async () => {
  const MB = 2 ** 20;
  const trashDisk = (directory) => ({
    totalBytes: 40 * MB,
    freeBytes: 30 * MB - trashed(directory).join('').length,
  });
  const rig = await syncedRig(
    diskWorkspace(),
    { a: 'a'.repeat(8 * MB), b: 'b'.repeat(14 * MB) },
    { trashDisk },
  );
  await inSandbox(rig, ...[1, 2, 3, 4].map((digit) => `head -c ${8 * MB} /dev/zero | tr '\\0' ${digit} > a`));
  expect(rig.trashed().map((text) => text[0])).toEqual(['3', 'a']);
  await inSandbox(rig, 'printf small > b');
  expect(rig.sync.pending()).toMatchObject([{ path: 'b', reason: expect.stringContaining('nearly full') }]);
});

test('what was private is so again when it is restored', async () => {
  const rig = await syncedRig(diskWorkspace(), BYSTANDERS);
  await rig.atHome(
    'umask 022; mkdir -p keys/old; echo 1 > keys/old/a; echo 2 > token; chmod 700 keys; chmod 600 token',
  );
  await rig.sync.sync();
  await inSandbox(rig, 'rm -r keys token');
  await rig.restart({ connect: false });
  await rig.undo();
  const isPrivate = (name: string) => (statSync(path.join(rig.folder, name)).mode & 0o077) === 0;
  expect(['keys', 'keys/old', 'keys/old/a', 'token'].filter(isPrivate)).toEqual(['keys', 'token']);
});
