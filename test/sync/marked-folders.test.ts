// Virtual environments and caches, which a marker gives to their side.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { readFiles } from '../support/folders';
import { recorder } from '../support/sync-doubles';
import { createRig, diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';

const MARKERS = [
  'touch it/pyvenv.cfg',
  'mkdir it/conda-meta',
  'touch it/CACHEDIR.TAG',
  String.raw`printf '# Made by a tool\n*\n' > it/.gitignore`,
];
const FILL = 'mkdir -p it/bin/deep; printf %s "$PWD" > it/bin/activate';

const on = (rig, side) => (side === 'local' ? rig.atHome : rig.inSandbox);
const opposite = (rig, side) => (side === 'local' ? rig.inSandbox : rig.atHome);
const bySide = (items) => ['local', 'sandbox'].flatMap((side) => items.map((item) => [side, item]));

test.each(bySide(MARKERS))('a %s folder stays there, and is not walked, after: %s', async (side, mark) => {
  const { wrap, paths } = recorder();
  const rig = await createRig(diskWorkspace(), {}, { wrapLocal: wrap, wrapSandbox: wrap });
  await on(rig, side)(`${FILL}; ${mark}`);
  await rig.sync.sync();
  expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [] });
  expect(await opposite(rig, side)('ls -A')).toBe('');
  expect(new Set(paths.scan)).toEqual(new Set(['', 'it']));
  expect(rig.sync.sandboxOnly().ignored).toEqual(side === 'local' ? [] : ['it']);
});

test.each(MARKERS)('each side keeps its own of one name, and may remove it: %s', async (mark) => {
  const workspace = diskWorkspace();
  const rig = await createRig(workspace);
  await rig.atHome(`${FILL}; ${mark}`);
  await rig.sync.sync();
  for (const script of [FILL, mark]) {
    await rig.inSandbox(script);
    expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [] });
    expect(rig.localFiles()['it/bin/activate']).toBe(rig.folder);
  }
  await rig.atHome('rm -r it');
  await rig.sync.sync();
  expect(await rig.atHome('ls')).toBe('');
  expect(readFiles(workspace.root)['it/bin/activate']).toBe(workspace.root);
});

test.each(bySide(MARKERS))(
  'what came of a %s folder before its marker is taken back: %s',
  async (side, mark) => {
    const rig = await syncedRig(diskWorkspace(), {}, { watch: true });
    await on(rig, side)(FILL);
    await expect.poll(() => opposite(rig, side)('cat it/bin/activate || true')).not.toBe('');
    await on(rig, side)(mark);
    await expect.poll(() => opposite(rig, side)('ls -A')).toBe('');
    expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [] });
    expect(await on(rig, side)('ls it/bin')).toBe('activate\ndeep\n');
  },
);

test('empty folders that came before the marker are taken back later too, but not one that the user made', async () => {
  const rig = await createRig(diskWorkspace());
  await rig.atHome('mkdir mine');
  await rig.inSandbox('mkdir -p it/bin');
  await rig.sync.sync();
  await rig.inSandbox('touch it/pyvenv.cfg mine/pyvenv.cfg');
  expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [] });
  expect(await rig.atHome('find . -mindepth 1')).toBe('./mine\n');
});

test.each(['local', 'sandbox'])(
  'a %s environment that loses its marker first stays until it is gone',
  async (side) => {
    const rig = await createRig(diskWorkspace());
    await on(rig, side)(`${FILL}; touch it/pyvenv.cfg`);
    await rig.sync.sync();
    await on(rig, side)('rm it/pyvenv.cfg');
    await rig.sync.sync();
    expect(await opposite(rig, side)('ls')).toBe('');
    await on(rig, side)('rm -r it; mkdir it; touch it/work');
    await rig.sync.sync();
    expect(await opposite(rig, side)('ls it')).toBe('work\n');
  },
);

test.each(bySide(['CACHEDIR.TAG', '.gitignore']))(
  'a %s cache travels once it has lost its %s for good',
  async (side, name) => {
    const rig = await createRig(diskWorkspace(), {}, { watch: true });
    await on(rig, side)(`mkdir .new~; touch .new~/a; echo '*' > .new~/${name}; mv .new~ it`);
    await rig.sync.sync();
    await on(rig, side)(`rm it/${name}`);
    await expect.poll(() => opposite(rig, side)('ls -A it || true')).toBe('a\n');
  },
);

test('a cache that is being removed does not travel', async () => {
  const rig = await createRig(diskWorkspace(), {}, { timing: { quietMs: 60_000 } });
  await rig.inSandbox(`${FILL}; touch it/CACHEDIR.TAG`);
  await rig.sync.sync();
  await rig.inSandbox('rm it/CACHEDIR.TAG');
  await rig.sync.sync();
  expect(await rig.atHome('ls')).toBe('');
});

test.each(MARKERS)(
  "a sandbox's marker among the user's files hides and deletes nothing: %s",
  async (mark) => {
    const rig = await syncedRig(diskWorkspace(), { 'it/a': '1', 'it/b': '2' });
    await rig.inSandbox(`${mark}; printf edited > it/a; touch it/new`);
    await rig.sync.sync();
    await rig.restart();
    await rig.atHome('printf mine > it/b');
    await rig.sync.sync();
    expect(rig.localFiles()).toMatchObject({ 'it/a': 'edited', 'it/b': 'mine' });
    expect((await rig.sandboxFiles())['it/b']).toBe('mine');
    expect(rig.sync.status.held).toBeGreaterThan(0);
    expect(await rig.atHome('ls -A it | grep -v new')).toBe('a\nb\n');
    expect([...Object.keys(rig.localFiles()), ...rig.sync.sandboxOnly().unsynced]).toContain('it/new');
  },
);

test('rejecting such a marker frees what was held with it', async () => {
  const rig = await syncedRig(diskWorkspace(), { 'it/a': '' });
  await rig.inSandbox('mkdir it/in; touch it/CACHEDIR.TAG it/in/new');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held add it/CACHEDIR.TAG', 'held add it/in/new']);
  await rig.sync.decide('local', [{ path: 'it/CACHEDIR.TAG' }]);
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ 'it/a': '', 'it/in/new': '' });
});

test.each(['two-way', 'review'])(
  'a marker does not take back work that a %s sync has reported',
  async (mode) => {
    const rig = await createRig(diskWorkspace(), {}, { mode });
    await rig.inSandbox('mkdir it; touch it/work');
    await rig.sync.sync();
    await rig.inSandbox('touch it/CACHEDIR.TAG');
    await rig.sync.sync();
    expect(existsSync(path.join(rig.folder, 'it/work'))).toBe(mode === 'two-way');
    expect(rig.sync.sandboxOnly().unsynced).toEqual([
      'it/CACHEDIR.TAG',
      ...(mode === 'review' ? ['it/work'] : []),
    ]);
  },
);

test('a marker does not take back a new folder that the user has written in', async () => {
  const rig = await syncedRig(diskWorkspace(), {}, { watch: true });
  await rig.inSandbox('mkdir it; printf 1 > it/a');
  await expect.poll(rig.localFiles).toEqual({ 'it/a': '1' });
  await rig.atHome('printf mine > it/a');
  await expect.poll(rig.sandboxFiles).toEqual({ 'it/a': 'mine' });
  await rig.inSandbox('touch it/pyvenv.cfg');
  await rig.sync.sync();
  expect([rig.localFiles(), rig.pending()]).toEqual([{ 'it/a': 'mine' }, ['held add it/pyvenv.cfg']]);
});

test('an environment made at the root is held, and hides nothing', async () => {
  const rig = await syncedRig(diskWorkspace());
  await rig.inSandbox('mkdir bin; touch pyvenv.cfg bin/activate work');
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ work: '' });
  expect(rig.pending()).toEqual(['held add bin/activate', 'held add pyvenv.cfg']);
});

test('tracked files travel from a marked folder, and a tracked marker is none', async () => {
  const files = {
    'cache/CACHEDIR.TAG': '',
    'cache/a': '',
    'cache/b': '',
    'sample/pyvenv.cfg': '',
    'sample/c': '',
  };
  const rig = await createRig(diskWorkspace(), files);
  await rig.atHome('git init -q; git add cache/a sample/pyvenv.cfg');
  await rig.sync.sync();
  expect(Object.keys(await rig.sandboxFiles()).sort()).toEqual(['cache/a', 'sample/c', 'sample/pyvenv.cfg']);
});

test('a local marker in a synced folder deletes nothing', async () => {
  const rig = await syncedRig(diskWorkspace(), { 'it/a': '1' });
  await rig.atHome('touch it/pyvenv.cfg');
  await rig.restart();
  await rig.sync.sync();
  expect(await rig.sandboxFiles()).toEqual({ 'it/a': '1' });
  await rig.inSandbox('rm -r it');
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ 'it/a': '1', 'it/pyvenv.cfg': '' });
});

test('a marked folder can be included, or kept without its marker', async () => {
  const rig = await syncedRig(diskWorkspace(), {}, { include: ['it'] });
  await rig.inSandbox(`mkdir it dist env; touch it/CACHEDIR.TAG env/pyvenv.cfg env/b.whl dist/a.whl
    echo '*' > dist/.gitignore`);
  expect(await rig.sync.keep(['dist', '*.whl'])).toEqual(['dist/a.whl']);
  await rig.restart();
  expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [] });
  expect(rig.localFiles()).toEqual({ 'it/CACHEDIR.TAG': '', 'dist/a.whl': '' });
});
