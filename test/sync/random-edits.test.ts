// SANDPIPER_SYNC_RUNS sets how many histories are tried on each transport, and SANDPIPER_SYNC_SEED which.
import * as fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isWithin } from '../../extension/sandbox/paths';
import { shellWorkspace } from '../support/shell-sandbox';
import { observed } from '../support/sync-doubles';
import { createRig, diskWorkspace } from '../support/sync-scenarios/rig';
import { scaled } from '../support/thorough';

const SIDES = ['local', 'sandbox'] as const;
const PATHS = ['a', 'b', 'c', 'a/a', 'a/b', 'b/a', 'a/a/a', 'a/a/b'];

/** A synced file that no stand-in has. One that holds all that was agreed would rightly be taken for the folder. */
const ANCHOR = 'anchor';

const anEdit = fc.record({
  side: fc.constantFrom(...SIDES),
  op: fc.constantFrom('write', 'write', 'write', 'delete', 'rename', 'folder', 'link', 'chmod'),
  at: fc.constantFrom(...PATHS),
  to: fc.constantFrom(...PATHS),
  longer: fc.boolean(),
});
const aRound = fc.record({
  edits: fc.array(anEdit, { minLength: 1, maxLength: 5 }),
  mishap: fc.constantFrom('none', 'failure', 'kill', 'edit', 'swap'),
  /** What stands in for the local folder during a swap: nothing, or a copy from the round before. */
  restored: fc.boolean(),
  /** How many moments into the pass it strikes. */
  moment: fc.noBias(fc.nat(45)),
  racing: anEdit,
});
const aHistory = fc.record({
  rounds: fc.array(aRound, { minLength: 2, maxLength: 4 }),
  winner: fc.constantFrom(...SIDES),
  ending: fc.constantFrom('none', 'none', 'none', 'slow deletion'),
});

/** Every entry below a folder: a file's text, with `*` if it is executable. */
function treeOf(root: string, folder = '', tree: Record<string, string> = {}) {
  for (const entry of fs.readdirSync(path.join(root, folder), { withFileTypes: true })) {
    if (entry.name.startsWith('.sandpiper-tmp-')) continue;
    const at = path.posix.join(folder, entry.name);
    const file = path.join(root, at);
    if (entry.isDirectory()) treeOf(root, at, Object.assign(tree, { [at]: '/' }));
    else if (entry.isSymbolicLink()) tree[at] = `-> ${fs.readlinkSync(file)}`;
    else tree[at] = fs.readFileSync(file, 'utf8') + (fs.statSync(file).mode & 0o100 ? '*' : '');
  }
  return tree;
}

const related = (a: string, b: string) => isWithin(a, b) || isWithin(b, a);
const textsOf = (tree: object) => Object.values(tree).map((text) => text.replace('*', ''));

/** The two people who edit, and what they know: where they have been, and which versions they still want. */
function users(roots: Record<string, string>) {
  const touched = { local: new Set<string>(), sandbox: new Set<string>() };
  const wanted = new Set<string>();
  let versions = 0;

  function clear(side, at) {
    for (const [other, text] of Object.entries(treeOf(roots[side]))) {
      if (isWithin(other, at)) wanted.delete(text.replace('*', ''));
    }
    fs.rmSync(path.join(roots[side], at), { recursive: true, force: true });
    touched[side].add(at);
  }

  function makeFolder(side, at) {
    if (at === '.' || treeOf(roots[side])[at] === '/') return;
    makeFolder(side, path.dirname(at));
    clear(side, at);
    fs.mkdirSync(path.join(roots[side], at));
  }

  function edit({ side, op, at, to, longer }) {
    const file = path.join(roots[side], at);
    const now = treeOf(roots[side])[at];
    const isFile = now?.startsWith('v');
    const text = `v${100 + ++versions}${longer ? '+' : ''}`;
    if (op === 'folder') makeFolder(side, at);
    if (op === 'delete' && now) clear(side, at);
    if (op === 'chmod' && isFile) {
      fs.chmodSync(file, now.endsWith('*') ? 0o644 : 0o755);
      touched[side].add(at);
    }
    if (op === 'rename' && now && !related(at, to)) {
      makeFolder(side, path.dirname(to));
      clear(side, to);
      fs.renameSync(file, path.join(roots[side], to));
      touched[side].add(at);
    }
    if (op === 'write' || op === 'link') {
      makeFolder(side, path.dirname(at));
      if (op === 'write' && isFile) wanted.delete(now.replace('*', ''));
      else clear(side, at);
      touched[side].add(at);
      if (op === 'link') fs.symlinkSync(text, file);
      else fs.writeFileSync(file, text);
      if (op === 'write') wanted.add(text);
    }
  }

  const hasTouched = (side, at) => [...touched[side]].some((other) => related(other, at));
  return { edit, touched, wanted, hasTouched };
}

/** Another folder that takes the root's place for a while. Whatever is written to it meanwhile is gone afterwards. */
function standIn(root: string, isCopy: boolean) {
  const [other, away] = [`${root}-other`, `${root}-away`];
  if (isCopy) fs.cpSync(root, other, { recursive: true, verbatimSymlinks: true });
  else fs.mkdirSync(other);
  fs.rmSync(path.join(other, ANCHOR), { force: true });
  return {
    begin() {
      fs.renameSync(root, away);
      fs.renameSync(other, root);
    },
    end(hasBegun: boolean) {
      fs.rmSync(hasBegun ? root : other, { recursive: true });
      if (hasBegun) fs.renameSync(away, root);
    },
  };
}

async function live(workspace, { rounds, winner, ending }, tally) {
  for (const name of fs.readdirSync(workspace.root))
    fs.rmSync(path.join(workspace.root, name), { recursive: true });
  let hook = () => {};
  const wrap = (files) => observed(files, () => hook());
  const rig = await createRig(workspace, {}, { wrapLocal: wrap, wrapSandbox: wrap });
  const roots = { local: rig.folder, sandbox: workspace.root };
  const trees = () => ({ local: treeOf(roots.local), sandbox: treeOf(roots.sandbox) });
  const { edit, touched, wanted, hasTouched } = users(roots);

  function expectNothingLost(elsewhere: string[] = []) {
    const { local, sandbox } = trees();
    const present = new Set([...textsOf(local), ...textsOf(sandbox), ...elsewhere]);
    expect([...wanted].filter((text) => !present.has(text))).toEqual([]);
  }

  async function fullPass() {
    const report = await rig.sync.sync();
    return report.halt?.deletions ? rig.sync.sync({ answer: 'accept-deletions' }) : report;
  }

  /** One file a pass, so that no single pass sees many go. */
  async function deleteSlowly() {
    const mine = ['m1', 'm2', 'm3', 'm4', 'm5', 'm6'];
    for (const name of mine) fs.writeFileSync(path.join(roots.local, name), name);
    await fullPass();
    let halt;
    for (const [at, text] of Object.entries(treeOf(roots.sandbox)).reverse()) {
      if (text === '/' || halt) continue;
      fs.rmSync(path.join(roots.sandbox, at));
      ({ halt } = await rig.sync.sync());
    }
    expect(halt?.reason).toBe('deletions');
    expect(mine.filter((name) => name in trees().local)).not.toEqual([]);
    expectNothingLost(rig.trashed());
  }

  function expectAgreement(report) {
    expect(report).toMatchObject({ failed: [], skipped: [] });
    const conflicts = report.pending.map((change) => change.path);
    expect(conflicts.filter((at) => !SIDES.every((side) => hasTouched(side, at)))).toEqual([]);
    const { local, sandbox } = trees();
    const differing = Object.keys({ ...local, ...sandbox }).filter((at) => local[at] !== sandbox[at]);
    expect(differing.filter((at) => !conflicts.some((conflict) => isWithin(at, conflict)))).toEqual([]);
    for (const side of SIDES) {
      for (const at of touched[side])
        if (!conflicts.some((conflict) => related(at, conflict))) touched[side].delete(at);
    }
  }

  try {
    if (rounds.some(({ mishap }) => mishap === 'swap')) {
      fs.writeFileSync(path.join(roots.local, ANCHOR), ANCHOR);
      await fullPass();
    }
    for (const { edits, mishap, moment, racing, restored } of rounds) {
      const swap = mishap === 'swap' ? standIn(roots.local, restored) : undefined;
      edits.forEach(edit);
      const before = trees();
      let moments = 0;
      let struck = false;
      hook = () => {
        if (mishap === 'none' || moments++ < moment || (struck && mishap !== 'kill')) return;
        struck = true;
        if (mishap === 'edit') edit(racing);
        else if (swap) swap.begin();
        else throw new Error('Struck.');
      };
      const report = await fullPass().catch((error) => expect(struck, error.stack).toBe(true));
      if (mishap === 'kill' && struck) await rig.restart({ killed: true });
      hook = () => {};
      if (swap && struck) await fullPass();
      swap?.end(struck);
      if (struck) tally[mishap]++;

      expectNothingLost();
      const after = trees();
      for (const [side, other] of [SIDES, SIDES.toReversed()]) {
        if (struck && mishap === 'edit' && racing.side === side) continue;
        const changed = Object.keys({ ...before[side], ...after[side] }).filter(
          (at) => before[side][at] !== after[side][at],
        );
        expect(changed.filter((at) => !hasTouched(other, at))).toEqual([]);
      }
      if (!struck) expectAgreement(report);
    }

    const report = await fullPass();
    expectAgreement(report);
    expectNothingLost();
    if (report.pending.length > 0) {
      tally.conflict++;
      await rig.sync.decide(winner, [{ path: '' }]);
      expect((await fullPass()).pending).toEqual([]);
    }
    expect(trees().sandbox).toEqual(trees().local);
    expectNothingLost(rig.trashed());
    if (ending === 'slow deletion') {
      await deleteSlowly();
      tally[ending]++;
    }
  } finally {
    hook = () => {};
    await rig.sync.disconnect();
  }
}

test.for([
  { transport: 'native', create: diskWorkspace, sample: 60 },
  { transport: 'base64', create: shellWorkspace, sample: scaled(10, 25) },
])(
  'random edits converge and lose nothing, however passes fail: $transport',
  { timeout: process.env.SANDPIPER_SYNC_RUNS ? 0 : 300_000 },
  async ({ transport, create, sample }, { annotate }) => {
    const workspace = create();
    const tally = { failure: 0, kill: 0, edit: 0, swap: 0, conflict: 0, 'slow deletion': 0 };
    const numRuns = Number(process.env.SANDPIPER_SYNC_RUNS ?? sample);
    const seed = Number(process.env.SANDPIPER_SYNC_SEED ?? 1);
    await fc.assert(
      fc.asyncProperty(aHistory, (history) => live(workspace, history, tally)),
      { numRuns, seed, endOnFailure: true },
    );
    await annotate(`${transport}, ${numRuns} histories: ${JSON.stringify(tally)}`);
    expect(Math.min(...Object.values(tally))).toBeGreaterThan(0);
  },
);
