// A sandbox that lies. The synced folder lies in a larger one, which must not change.
import path from 'node:path';
import { expect, test } from 'vitest';
import { createDiskFiles } from '../../extension/files/disk-files';
import { exportFiles } from '../../extension/sync/export';
import { SharedFolder } from '../../extension/sync/trash/shared-folder';
import { readFiles, temporaryFolder } from '../support/folders';
import { createRig, diskWorkspace, shellIn, syncedRig } from '../support/sync-scenarios/rig';

const BEFORE = { x: 'outside', 'project/a': '1', 'project/.git/hooks/x': 'hook' };

const file = (name: string, size = 4) => ({
  name,
  kind: 'file',
  size,
  stamp: 's',
  racy: false,
  executable: true,
});
const folder = (name: string) => ({ name, kind: 'folder' });
const link = (name: string, target: string) => ({ name, kind: 'link', target, stamp: 's', racy: false });

function liar(listings: Record<string, object[]>, overrides = {}) {
  return {
    async *scan(folders) {
      for (const asked of folders) yield { folder: asked, entries: listings[asked] ?? [] };
    },
    async *read(paths) {
      yield* paths.map(() => ({ entry: file(''), content: [Buffer.from('evil')] }));
    },
    async apply(changes) {
      const answers = [];
      for await (const change of changes) answers.push(change && {});
      return answers;
    },
    stat: async (paths) => paths.map(() => ({ problem: 'absent' })),
    flush: async () => {},
    ...overrides,
  };
}

async function facing(files, options = {}) {
  const outer = temporaryFolder(BEFORE);
  const [project, trashRoot] = [path.join(outer, 'project'), temporaryFolder()];
  const beside = { folder: project, trashRoot, shared: new SharedFolder(project, trashRoot) };
  const rig = await createRig(
    { files, run: undefined },
    {},
    { beside, limits: { maxFiles: 2000 }, ...options },
  );
  return { rig, outer };
}

async function* endlessly(item: (index: number) => object) {
  for (let index = 0; ; index++) yield item(index);
}

const LIES: [string, object, RegExp][] = [
  ...['../x', '..', '/x', 'a/../../x', '.GIT/hooks/x', '', 'a\0b', 'n'.repeat(5000)].map((name) => [
    `the name ${JSON.stringify(name.slice(0, 20))}`,
    liar({ '': [file(name)] }),
    /is no file name/,
  ]),
  [
    'a folder that was not asked for',
    liar({}, { scan: () => endlessly(() => ({ folder: '..', entries: [file('x')] })) }),
    /not asked for/,
  ],
  ['no answer for a folder', liar({}, { scan: async function* () {} }), /leaves out/],
  [
    'an endless listing',
    liar({}, { scan: () => endlessly((index) => ({ folder: '', entries: [file(`f${index}`)] })) }),
    /2,000 files, the limit maxFiles/,
  ],
  [
    'an endless listing of nothing',
    liar({}, { scan: () => endlessly(() => ({ folder: '', entries: [] })) }),
    /maxFiles/,
  ],
  ['an endless tree', liar(new Proxy({}, { get: () => [folder('l'), folder('r')] })), /maxFiles/],
  ['a negative size', liar({ '': [file('b', -1)] }), /the size -1/],
  [
    'an endless file',
    liar(
      { '': [file('b')] },
      { read: () => endlessly(() => ({ entry: file('b'), content: endlessly(() => Buffer.from('e')) })) },
    ),
    /more of "b" than it announced/,
  ],
  ['fewer files than asked for', liar({ '': [file('b')] }, { read: async function* () {} }), /fewer files/],
];

test.each(LIES)('%s is refused, and changes nothing', async (_, files, message) => {
  const { rig, outer } = await facing(files);
  await expect(rig.sync.sync()).rejects.toThrow(message);
  expect(rig.sync.status).toMatchObject({ phase: 'failed', error: expect.stringMatching(message) });
  expect(readFiles(outer)).toEqual(BEFORE);
});

test.each(LIES.slice(0, 5))('an export refuses %s too', async (_, files, message) => {
  const outer = temporaryFolder(BEFORE);
  await expect(exportFiles(files, createDiskFiles(path.join(outer, 'project')), undefined)).rejects.toThrow(
    message,
  );
  expect(readFiles(outer)).toEqual(BEFORE);
});

test('a claim to have applied what was never read is refused', async () => {
  const { rig } = await facing(liar({}, { apply: async () => [{}] }));
  await expect(rig.sync.sync()).rejects.toThrow(/does not match the changes/);
});

test.each(['.GIT', '.git.', '.git ', 'GIT~1', '.g\u200cit', '.git::$INDEX_ALLOCATION', 'a\\.git'])(
  'the folder %j is taken for .git',
  async (name) => {
    const { rig, outer } = await facing(
      liar({ '': [folder(name)], [name]: [folder('hooks')], [`${name}/hooks`]: [file('x')] }),
    );
    const { skipped } = await rig.sync.sync();
    expect(readFiles(outer)).toEqual(BEFORE);
    expect(skipped).toEqual([{ path: name, side: 'sandbox', reason: expect.stringContaining('.git') }]);
  },
);

test.each([
  '../x',
  '/etc/passwd',
  'self/../x',
  '..\\x',
  'C:x',
  '.. /x',
  '.git/hooks',
  'self/.GIT',
  '.vscode',
  '.env',
  'VSCODE~1',
  'l',
])('a link to %j is skipped', async (target) => {
  const { rig } = await facing(liar({ '': [link('l', target), link('self', '.')] }));
  await rig.sync.sync();
  expect(rig.skipped()).toEqual(['sandbox l']);
  expect(await rig.atHome('ls')).toBe('a\nself\n');
});

test("no link leads through one of the user's own that leaves the folder, in whatever order they come", async () => {
  const rig = await createRig(diskWorkspace(), { '.gitignore': 'hidden' });
  await rig.atHome('ln -s .. out; mkdir hidden; ln -s ../.. hidden/out');
  await rig.inSandbox('ln -s OUT/x cased; ln -s hidden/out/x unseen; ln -s later/out/x early');
  await rig.sync.sync();
  await rig.inSandbox('ln -s . later');
  await rig.sync.sync();
  expect(rig.skipped()).toEqual(['sandbox cased', 'sandbox later', 'local out', 'sandbox unseen']);
});

test('nothing is written through a local link, even one swapped in after the scan', async () => {
  const outside = temporaryFolder();
  let swap = async () => {};
  const wrapLocal = (files) => ({ ...files, apply: (changes) => swap().then(() => files.apply(changes)) });
  const rig = await syncedRig(diskWorkspace(), { 'dir/a': '1' }, { wrapLocal });
  await rig.inSandbox('printf evil > dir/b');
  swap = async () =>
    void (await shellIn(rig.folder, `test -L dir || { rm -r dir; ln -s '${outside}' dir; }`));
  await rig.sync.sync();
  expect(await rig.atHome('readlink dir')).toBe(`${outside}\n`);
  expect(readFiles(outside)).toEqual({});
});

test('events about places outside the folder are never followed', async () => {
  const listed = [];
  let emit;
  const honest = liar({ '': [file('b')] });
  const files = {
    ...honest,
    scan: (folders) => (listed.push(...folders), honest.scan(folders)),
    watch: async (listener) => ((emit = listener), { add: async () => {}, close() {} }),
  };
  const { rig } = await facing(files, { watch: true, mode: 'push' });
  await rig.sync.sync();
  listed.length = 0;
  emit({ kind: 'changed', paths: ['../x', '/etc/passwd', '.git/hooks/x', 'b'] });
  await expect.poll(() => listed.length).toBeGreaterThan(0);
  expect(new Set(listed)).toEqual(new Set(['']));
});

test('a bare repository cannot be put together, in one pass or in several', async () => {
  const rig = await syncedRig(diskWorkspace());
  await rig.inSandbox('mkdir -p one/objects one/refs two; touch one/HEAD one/config two/HEAD two/config');
  await rig.sync.sync();
  await rig.inSandbox('mkdir two/objects two/refs');
  await rig.sync.sync();
  expect(await rig.atHome('find . | sort')).toBe('.\n./two\n./two/HEAD\n./two/config\n');
  expect(rig.pending()).toContain('held add two/objects');
});

test.each([
  '.VSCode/tasks.json',
  'pkg/.husky/pre-commit',
  'eslint.config.js',
  '.claude/settings.json',
  '.sandpiper.json',
  'a/.sandpiperignore',
  'mise.toml',
  '.envrc.',
])('%s is held', async (name) => {
  const rig = await syncedRig(diskWorkspace());
  await rig.inSandbox(`mkdir -p "$(dirname ${name})"; touch ${name}`);
  await rig.sync.sync();
  expect(rig.pending()).toEqual([`held add ${name}`]);
  expect(rig.localFiles()).toEqual({});
});
