// How much content passes between the two sides.
import { expect, test } from 'vitest';
import { isRange } from '../../extension/sandbox/files';
import { treeOf } from '../support/random-history';
import { observed } from '../support/sync-doubles';
import { diskWorkspace, numbered, syncedRig } from '../support/sync-scenarios/rig';

/** Counts the bytes that are written to the sandbox, and the files that are read from it. */
async function meteredRig(files, { patches = true, hook = (_moment) => {}, ...settings } = {}) {
  let sent = 0;
  const read = new Set();
  async function* counted(pieces) {
    for await (const piece of pieces) {
      if (!isRange(piece)) sent += piece.length;
      yield piece;
    }
  }
  async function* metered(changes) {
    for await (const change of changes) {
      const { content, basis } = change;
      if (basis) yield { ...change, basis: { ...basis, pieces: counted(basis.pieces) } };
      else yield content ? { ...change, content: counted(content) } : change;
    }
  }
  const wrapSandbox = (own) =>
    observed({ ...own, patches, apply: (changes) => own.apply(metered(changes)) }, (moment) => {
      if (moment.call === 'read') for (const path of moment.paths) read.add(path);
      return hook(moment);
    });
  const workspace = diskWorkspace();
  const rig = await syncedRig(workspace, files, { wrapSandbox, ...settings });
  /** Returns what one sync cost. */
  async function sync() {
    sent = 0;
    read.clear();
    expect(await rig.sync.sync()).toMatchObject({ failed: [], pending: [] });
    expect(treeOf(workspace.root)).toEqual(treeOf(rig.folder));
    return { sent, read: read.size };
  }
  return { rig, sync, root: workspace.root };
}

const FOLDER = numbered(12, (index) => `old/d${index % 3}/f${index}`);

test.each(['atHome', 'inSandbox'])('a folder that is renamed %s sends no content', async (side) => {
  const { rig, sync } = await meteredRig(FOLDER);
  await rig[side]('mv old new');
  expect(await sync()).toEqual({ sent: 0, read: 0 });
  await rig[side]('mv new newer');
  expect(await sync()).toEqual({ sent: 0, read: 0 });
  expect(rig.localFiles()).toEqual(numbered(12, (index) => `newer/d${index % 3}/f${index}`));
});

test.each([
  ['atHome', { sent: 6, read: 0 }],
  ['inSandbox', { sent: 0, read: 1 }],
])('of a folder that is renamed %s, only the file that was edited is sent', async (side, traffic) => {
  const { rig, sync } = await meteredRig(FOLDER);
  await rig[side]('mv old new; printf "text X" > new/d0/f0');
  expect(await sync()).toEqual(traffic);
});

test('a moved file is sent after all if its old copy changes meanwhile, and that edit is kept', async () => {
  let strike;
  const hook = async ({ call, paths }) => call === 'apply' && paths[0] === 'b' && (await strike?.());
  const { rig, sync } = await meteredRig({ a: 'first' }, { hook });
  strike = () => ((strike = undefined), rig.inSandbox('printf other > a'));
  await rig.atHome('mv a b');
  expect((await sync()).sent).toBe(5);
  expect(rig.localFiles()).toEqual({ a: 'other', b: 'first' });
});

test('a sandbox that cannot write from a basis is sent a moved file whole', async () => {
  const { rig, sync } = await meteredRig({ a: 'first' }, { patches: false });
  await rig.atHome('mv a b');
  expect((await sync()).sent).toBe(5);
});

test('a folder that the sandbox renames to a held name is held', async () => {
  const { rig } = await meteredRig({ 'plain/tasks.json': '{}', other: '1' });
  await rig.inSandbox('mv plain .vscode');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held add .vscode/tasks.json']);
  expect(rig.localFiles()['.vscode/tasks.json']).toBeUndefined();
});
