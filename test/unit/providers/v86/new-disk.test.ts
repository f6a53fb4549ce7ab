import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { createDisk, Disks } from '../../../../extension/providers/v86/disk';
import { folderBlocks } from '../../../../extension/providers/v86/ext4/folder';
import { nameHash } from '../../../../extension/providers/v86/ext4/name-hash';
import { NewDisk } from '../../../../extension/providers/v86/new-disk';
import { FileError } from '../../../../extension/sandbox/errors';
import { temporaryFolder } from '../../../support/folders';
import { crowded, debugfs, expectSound, link, mkdir, write } from '../../../support/new-disk';
import { treeOf } from '../../../support/random-history';
import { scaled } from '../../../support/thorough';
import { DISK_FULL, spyOnFiles } from '../../../support/v86';

const [MB, GB] = [2 ** 20, 2 ** 30];

async function newDisk(bytes = GB) {
  const image = path.join(temporaryFolder(), 'disk.img');
  await createDisk(image, bytes);
  const lease = await new Disks().lease(image, bytes);
  onTestFinished(() => lease.release());
  return { image, disk: new NewDisk(lease, bytes) };
}

async function filled(changes, bytes?: number) {
  const { image, disk } = await newDisk(bytes);
  const problems = (await disk.apply(changes)).map(({ problem }) => problem);
  await disk.flush();
  expectSound(image);
  return { image, disk, problems };
}

function workspaceOf(image: string) {
  const copy = temporaryFolder();
  debugfs(image, `rdump workspace ${copy}`);
  return treeOf(path.join(copy, 'workspace'));
}

test.each([1, 4, 120])('an empty disk of %i GB is sound, and takes little room', async (size) => {
  const { image } = await filled([], size * GB);
  expect(statSync(image).blocks * 512).toBeLessThan(8 * MB);
});

test('any tree reads back as it was written', async () => {
  const name = fc.string({ unit: fc.constantFrom(...'aB.é界 -'), minLength: 3, maxLength: 85, size: 'max' });
  const entry = fc.record({
    name,
    parent: fc.nat(3),
    kind: fc.constantFrom('folder', 'link', 'file', 'program'),
    size: fc.oneof(fc.constantFrom(0, 1, 58, 59, 60, 4095, 4096, 4097), fc.nat(20_000)),
  });
  const entries = fc.uniqueArray(entry, { selector: (one) => one.name, maxLength: 150, size: 'max' });
  const property = fc.asyncProperty(entries, async (all) => {
    const [folders, expected] = [[''], {}];
    const changes = all.map(({ name, parent, kind, size }, index) => {
      const at = `${folders[parent % folders.length]}${name}`;
      const text = ''.padEnd(size, `${index},`);
      const target = `t${text}`.slice(0, 4095);
      expected[at] = { folder: '/', link: `-> ${target}`, file: text, program: `${text}*` }[kind];
      if (kind === 'folder') folders.push(`${at}/`);
      if (kind === 'folder') return mkdir(at);
      return kind === 'link' ? link(at, target) : write(at, text, { executable: kind === 'program' });
    });
    expect(workspaceOf((await filled(changes)).image)).toEqual(expected);
  });
  await fc.assert(property, { seed: 22, numRuns: scaled(8, 100) });
});

test('a folder gets an index of one or two levels, and inodes go on in the next group', async () => {
  const changes = [...crowded('one', 9000), ...crowded('two', 8000, 254), mkdir('late')];
  const { image } = await filled(changes);
  expect(String(debugfs(image, 'htree workspace/one'))).toContain('Indirect levels: 0');
  expect(String(debugfs(image, 'htree workspace/two'))).toContain('Indirect levels: 1');
});

test('an index says so when names with one hash lie in two blocks', () => {
  const seed = Buffer.alloc(16, 1);
  const children = Array(20).fill({ name: Buffer.alloc(255, 'a'), inode: 12, mode: 0o100644 });
  const [root] = folderBlocks(11, 2, children, seed);
  expect(root.readUInt32LE(40)).toBe(nameHash(children[0].name, seed) + 1);
});

test('a file with more extents than its inode holds is whole, and one too many leaves room for the next', async () => {
  const marks = [0, 127, 128, 511, 512];
  function* content() {
    const blank = Buffer.alloc(MB);
    for (let index = 0; index <= 512; index++)
      yield marks.includes(index) ? Buffer.alloc(MB, `${index},`) : blank;
  }
  const large = (path: string) => write(path, '', { size: 513 * MB, content: content() });
  const { image, problems } = await filled([large('large'), large('second'), write('small', 'fits')]);
  expect(problems).toEqual([undefined, 'full', undefined]);
  const copy = path.join(temporaryFolder(), 'copy');
  const [expected, found] = [createHash('md5'), createHash('md5')];
  for (const chunk of content()) expected.update(chunk);
  debugfs(image, `dump workspace/large ${copy}`);
  for await (const chunk of createReadStream(copy)) found.update(chunk);
  expect(found.digest('hex')).toBe(expected.digest('hex'));
});

test('content that fails costs only its own file, and none of it shows in the next', async () => {
  function* changing() {
    yield Buffer.alloc(3 * MB + 5, 'x');
    throw new FileError('changed', 'a');
  }
  const { image, problems } = await filled([
    write('before', 'one'),
    write('a', '', { size: 4 * MB, content: changing() }),
    write('b', 'short', { size: 6 }),
    write('c', 'long', { size: 3 }),
    write('zeros', Buffer.alloc(2 * MB)),
    write('after', 'two'),
  ]);
  expect(problems).toEqual([undefined, 'changed', 'failed', 'failed', undefined, undefined]);
  expect(workspaceOf(image)).toEqual({ before: 'one', zeros: '\0'.repeat(2 * MB), after: 'two' });
});

test('it takes only what is new and has a name that ext4 can hold, and nothing once it is flushed', async () => {
  const refusals = [
    [write('file', 'again'), 'changed'],
    [write('new', '', { guard: { stamp: '1' } }), 'changed'],
    [mkdir('file'), 'exists'],
    [mkdir(''), 'exists'],
    [write('file/below', ''), 'not-folder'],
    [write('missing/below', ''), 'absent'],
    [write('é'.repeat(128), ''), 'bad-name'],
    [write('half\ud800', ''), 'bad-name'],
    [mkdir('..'), 'bad-name'],
    [link('link', ''), 'bad-name'],
    [link('link', 'x'.repeat(4096)), 'bad-name'],
    [{ op: 'remove', path: 'file', guard: 'anything' }, 'failed'],
  ];
  const { image, disk, problems } = await filled([
    write('file', 'kept'),
    ...refusals.map(([change]) => change),
  ]);
  expect(problems.slice(1)).toEqual(refusals.map(([, problem]) => problem));
  expect(await disk.apply([write('late', '')])).toEqual([{ problem: 'failed' }]);
  expect(workspaceOf(image)).toEqual({ file: 'kept' });
});

test("when this computer's disk is full, the flush says so", async () => {
  const { disk } = await newDisk();
  (await spyOnFiles('write')).mockRejectedValueOnce(DISK_FULL);
  const filling = disk.apply([write('file', Buffer.alloc(4 * MB, 'x'))]);
  await expect(filling).rejects.toThrow('disk is full');
  await expect(disk.flush()).rejects.toThrow('disk is full');
});
