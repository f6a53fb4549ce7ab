import { expect, test } from 'vitest';
import { denying, foldingDisk } from '../support/sync-doubles';
import { createRig, diskWorkspace, numbered, syncedRig } from '../support/sync-scenarios/rig';

const macos = { wrapLocal: (files) => foldingDisk(files, 'macos') };
const windows = { wrapLocal: (files) => foldingDisk(files, 'windows') };

test('names that the local disk cannot tell apart are listed, and overwrite nothing', async () => {
  const files = { readme: 'mine', 'caf\u00e9': 'mine', 'src/a': 'mine' };
  const rig = await syncedRig(diskWorkspace(), files, macos);
  await rig.inSandbox(
    'mkdir -p SRC/sub; for f in README cafe\u0301 SRC/a SRC/sub/b; do printf theirs > $f; done',
  );
  await rig.sync.sync();
  const { skipped, failed } = await rig.sync.sync();
  expect(rig.localFiles()).toEqual(files);
  expect(await rig.atHome('ls src')).toBe('a\n');
  expect(skipped).toContainEqual({
    path: 'README',
    side: 'sandbox',
    reason: expect.stringContaining('"readme"'),
  });
  expect(rig.skipped()).toEqual(expect.arrayContaining(['sandbox SRC', 'sandbox cafe\u0301']));
  expect(failed).toEqual([]);
  expect(Object.keys(await rig.sandboxFiles())).toHaveLength(7);
});

test('of two new names that differ in case, one arrives and both survive', async () => {
  const rig = await syncedRig(diskWorkspace(), {}, macos);
  await rig.inSandbox('printf 1 > a; printf 2 > A');
  await rig.sync.sync();
  await rig.sync.sync();
  expect(Object.keys(rig.localFiles())).toHaveLength(1);
  expect(rig.skipped()).toHaveLength(1);
  expect(await rig.sandboxFiles()).toEqual({ a: '1', A: '2' });
});

test.each(['inSandbox', 'atHome'])('a case-only rename %s ends as one file', async (side) => {
  const rig = await syncedRig(
    diskWorkspace(),
    { a: '1', 'dir/b': '2' },
    { ...macos, wrapSandbox: macos.wrapLocal },
  );
  await rig[side]('mv a A; mv dir Dir');
  expect(await rig.sync.sync()).toMatchObject({ skipped: [], pending: [], failed: [] });
  expect(rig.localFiles()).toEqual({ A: '1', 'Dir/b': '2' });
  expect(await rig.sandboxFiles()).toEqual(rig.localFiles());
});

test('names that Windows reserves are listed, and block nothing', async () => {
  const rig = await syncedRig(diskWorkspace(), {}, windows);
  await rig.inSandbox('touch nul.txt a:b dot. fine');
  expect((await rig.sync.sync()).failed).toEqual([]);
  expect(rig.skipped()).toEqual(['sandbox a:b', 'sandbox dot.', 'sandbox nul.txt']);
  expect(rig.localFiles()).toEqual({ fine: '' });
  expect(rig.sync.sandboxOnly().skipped).toEqual(['a:b', 'dot.', 'nul.txt']);
});

test('the executable bit survives an edit from a disk that has none', async () => {
  const rig = await syncedRig(diskWorkspace(), { tool: '1' }, windows);
  await rig.inSandbox('chmod +x tool');
  await rig.sync.sync();
  await rig.restart();
  await rig.atHome('printf edited > tool');
  await rig.sync.sync();
  expect(await rig.inSandbox('test -x tool && cat tool')).toBe('edited');
});

test("from a disk without the bit, git's modes count, and a file that git lacks is judged by its start", async () => {
  const large = `#!/bin/sh\n${'#'.repeat(600_000)}`;
  const files = {
    configure: 'x',
    'lib.sh': '#!/bin/sh',
    'sub/run': 'x',
    new: '#!/bin/sh',
    large,
    notes: 'x',
    late: '',
  };
  const rig = await createRig(diskWorkspace(), files, windows);
  await rig.atHome(`git init -q; git add lib.sh; git add --chmod=+x configure
    git -C sub init -q; git -C sub add --chmod=+x run`);
  await rig.sync.sync();
  await rig.atHome('printf "#!/bin/sh" > late');
  await rig.sync.sync();
  const executables = () => rig.inSandbox('echo $(find . -type f -perm -100 | sort)');
  expect(await executables()).toBe('./configure ./large ./late ./new ./sub/run\n');
  expect((await rig.sandboxFiles()).large).toBe(large);

  await rig.inSandbox('chmod -x new');
  await rig.sync.sync();
  await rig.atHome('printf "#!/bin/bash" > new');
  expect(await rig.sync.sync()).toMatchObject({ toSandbox: 1, toLocal: 0, pending: [] });
  expect(await executables()).not.toContain('./new');
});

test('what cannot be read is listed, and is not taken for deleted', async () => {
  let denied = [];
  const wrapSandbox = (files) => denying(files, (path) => denied.includes(path));
  const rig = await syncedRig(diskWorkspace(), { 'dir/a': '1', b: '2' }, { wrapSandbox });
  denied = ['dir', 'b'];
  await rig.inSandbox('touch b c');
  await rig.sync.sync();
  expect(rig.skipped()).toEqual(['sandbox b', 'sandbox dir']);
  expect(rig.localFiles()).toEqual({ 'dir/a': '1', b: '2', c: '' });
  denied = [];
  expect(await rig.sync.sync()).toMatchObject({ skipped: [], toLocal: 0, toSandbox: 0 });
});

test('a full disk is reported, and the file is tried again unasked', async () => {
  let full = true;
  const wrapSandbox = (files) => ({
    ...files,
    async apply(changes) {
      if (!full) return files.apply(changes);
      const answers = [];
      for await (const change of changes) answers.push(change && { problem: 'full' });
      return answers;
    },
  });
  const rig = await createRig(diskWorkspace(), { a: '1' }, { wrapSandbox, watch: true });
  expect((await rig.sync.sync()).failed).toEqual([
    { path: 'a', side: 'local', reason: expect.stringContaining('full') },
  ]);
  expect(rig.sync.status.phase).toBe('failed');
  full = false;
  await expect.poll(() => rig.sync.status.phase).toBe('idle');
  expect(await rig.sandboxFiles()).toEqual({ a: '1' });
});

test('a file past the size limit and a folder past the depth limit are listed with the limit', async () => {
  const limits = { maxFileBytes: 5, maxDepth: 2 };
  const rig = await syncedRig(
    diskWorkspace(),
    { grows: '12345', 'a/b/near': '', 'a/b/c/far': '' },
    { limits },
  );
  await rig.inSandbox('printf 6 >> grows');
  const { skipped } = await rig.sync.sync();
  expect(skipped.map(({ path, reason }) => `${path} ${reason}`)).toEqual([
    'a/b/c is more than 2 folders deep, the limit maxDepth',
    'grows is larger than 5 bytes, the limit maxFileBytes',
  ]);
  expect(rig.localFiles().grows).toBe('12345');
});

test('a folder with too many files is refused before anything is copied', async () => {
  const rig = await createRig(diskWorkspace(), numbered(11), { limits: { maxFiles: 10 } });
  await expect(rig.sync.sync()).rejects.toThrow('more than 10 files, the limit maxFiles');
  expect(await rig.sandboxFiles()).toEqual({});
});
