// In a large folder a save is looked at alone. Here every folder counts as large.
import * as fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { otherSide, SIDES } from '../../extension/sync/state/entries';
import { temporaryFolder } from '../support/folders';
import { treeOf, users } from '../support/random-history';
import { foldingDisk, recorder } from '../support/sync-doubles';
import { diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';
import { scaled } from '../support/thorough';

/** Its watches report only what the test tells them to. */
async function largeRig(files, { timing = {}, local = (own) => own } = {}) {
  const seen = recorder();
  const listeners = {};
  const watched = (side) => (own) => ({
    ...seen.wrap(own),
    watch: async (listener) => ((listeners[side] = listener), { add: async () => {}, close() {} }),
  });
  const workspace = diskWorkspace();
  const rig = await syncedRig(workspace, files, {
    watch: true,
    timing: { largeFolder: 0, ...timing },
    wrapLocal: (own) => watched('local')(local(own)),
    wrapSandbox: watched('sandbox'),
  });
  await rig.sync.sync();
  seen.clear();
  const report = (side, ...paths) => listeners[side]({ kind: 'changed', paths });
  return Object.assign(rig, { seen, report, roots: { local: rig.folder, sandbox: workspace.root } });
}

test("a save lists nothing, from either side and beside an editor's own files", async () => {
  const rig = await largeRig({ 'd/a': 'one', 'd/b': 'one' });
  await rig.atHome('cd d; printf swap > .a.swp; printf saved > new; mv new a');
  rig.report('local', 'd/.a.swp', 'd/new', 'd/a');
  await expect.poll(() => rig.inSandbox('cat d/a')).toBe('saved');
  await rig.inSandbox('printf two > d/b');
  rig.report('sandbox', 'd/a', 'd/b');
  await expect.poll(rig.localFiles).toEqual({ 'd/.a.swp': 'swap', 'd/a': 'saved', 'd/b': 'two' });
  expect(rig.seen.paths.scan).toEqual([]);
});

test('a write that raised no event still comes to light after another change in its folder', async () => {
  const rig = await largeRig({ 'd/a': '1', 'd/b': '1' }, { timing: { relistMs: 20 } });
  const elsewhere = path.join(temporaryFolder(), 'link');
  fs.linkSync(path.join(rig.folder, 'd/b'), elsewhere);
  fs.writeFileSync(elsewhere, 'unseen');
  await rig.atHome('printf saved > d/a');
  rig.report('local', 'd/a');
  await expect.poll(rig.sandboxFiles).toEqual({ 'd/a': 'saved', 'd/b': 'unseen' });
});

test('an event under another spelling adds no file, and a case-only rename ends as one', async () => {
  const rig = await largeRig({ readme: '1' }, { local: (own) => foldingDisk(own, 'macos') });
  await rig.atHome('printf saved > readme');
  rig.report('local', 'README');
  await expect.poll(rig.sandboxFiles).toEqual({ readme: 'saved' });
  await rig.atHome('mv readme Readme');
  rig.report('local', 'readme', 'Readme');
  await expect.poll(rig.sandboxFiles).toEqual({ Readme: 'saved' });
});

test.each([
  ['.sandpiperignore', 'printf b > .sandpiperignore'],
  ['db-journal', 'printf changed > db-journal'],
  ['db', 'head -c 512 /dev/zero > db'],
])('a change to %s, which concerns other files, lists its folder', async (name, script) => {
  const rig = await largeRig({ '.sandpiperignore': 'a', db: '1', 'db-journal': '1' });
  await rig.atHome(script);
  rig.report('local', name);
  await expect.poll(() => rig.seen.paths.scan).toContain('');
});

test('after random edits, looking at single files leaves nothing for a full pass to find', async () => {
  const paths = fc.constantFrom('a', 'b', 'b~', '.envrc', 'd/a', 'd/b', 'd/.envrc', 'd');
  const anEdit = fc.record({
    side: fc.constantFrom(...SIDES),
    op: fc.constantFrom(...Array(8).fill('write'), 'chmod', 'delete', 'rename', 'link', 'folder'),
    at: paths,
    to: paths,
    longer: fc.boolean(),
  });
  const aRound = fc.record({
    watched: fc.constantFrom(...SIDES),
    edits: fc.array(anEdit, { minLength: 1, maxLength: 3 }),
  });
  let singles = 0;
  const live = async (rounds) => {
    const rig = await largeRig({ a: 'v1', b: 'v2', '.envrc': 'v3', 'd/a': 'v4', 'd/b': 'v5' });
    const { edit } = users(rig.roots);
    for (const { watched, edits } of rounds) {
      edits.forEach(edit);
      const named = edits.flatMap(({ side, op, at, to }) =>
        side !== watched ? [] : op === 'rename' ? [at, to] : at,
      );
      const known = (at) => rig.sync.hasReached(at) && fs.existsSync(path.join(rig.roots[watched], at));
      const isEdit = edits.every(({ op, at }) => op === 'write' && at !== 'd' && known(at));
      rig.report(watched, ...named, ...(isEdit ? [] : ['d']));
      const narrow = await rig.sync.settle(otherSide(watched));
      const trees = SIDES.map((side) => treeOf(rig.roots[side]));
      expect(await rig.sync.settle()).toEqual({ ...narrow, toLocal: 0, toSandbox: 0 });
      expect(SIDES.map((side) => treeOf(rig.roots[side]))).toEqual(trees);
    }
    if (rig.seen.paths.stat.includes('a')) singles++;
    await rig.sync.disconnect();
  };
  await fc.assert(fc.asyncProperty(fc.array(aRound, { minLength: 3, maxLength: 6 }), live), {
    numRuns: Number(process.env.SANDPIPER_SYNC_RUNS ?? scaled(8, 100)),
    seed: Number(process.env.SANDPIPER_SYNC_SEED ?? 1),
    endOnFailure: true,
  });
  expect(singles).toBeGreaterThan(0);
}, 300_000);
