// SANDPIPER_SYNC_RUNS sets how many histories are tried on each transport, and SANDPIPER_SYNC_SEED which.
import * as fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isWithin } from '../../extension/sandbox/paths';
import { ANCHOR, HELD_NAME, related, standIn, textsOf, treeOf, users } from '../support/random-history';
import { shellWorkspace } from '../support/shell-sandbox';
import { observed } from '../support/sync-doubles';
import { createRig, diskWorkspace } from '../support/sync-scenarios/rig';
import { scaled } from '../support/thorough';

const SIDES = ['local', 'sandbox'] as const;
const PATHS = ['a', 'b', 'c', 'a/a', 'a/b', 'b/a', 'a/a/a', 'a/a/b'];

const OPS = ['write', 'write', 'write', 'delete', 'rename', 'folder', 'link', 'chmod'];
/** A held name, which the user makes a link to one of the paths. */
const SETTINGS = '.vscode';

const anEdit = fc.record({
  side: fc.constantFrom(...SIDES),
  op: fc.constantFrom(...OPS, ...OPS, 'link to a held name'),
  at: fc.constantFrom(...PATHS),
  to: fc.constantFrom(...PATHS),
  longer: fc.boolean(),
});
const aRound = fc.record({
  edits: fc.array(anEdit, { minLength: 1, maxLength: 5 }),
  /** Programs that open a file before the edits. The other side may then change that very file. */
  programs: fc.array(
    fc.record({
      side: fc.constantFrom(...SIDES),
      nth: fc.nat(7),
      against: fc.constantFrom('nothing', ...OPS),
    }),
    { maxLength: 2 },
  ),
  closesFiles: fc.boolean(),
  mishap: fc.constantFrom('none', 'failure', 'kill', 'edit', 'swap'),
  /** What stands in for the local folder during a swap: nothing, or a copy from the round before. */
  restored: fc.boolean(),
  /** How many moments into the pass it strikes. */
  moment: fc.noBias(fc.nat(45)),
  racing: anEdit,
});
const aHistory = fc.record({
  rounds: fc.array(aRound, { minLength: 2, maxLength: 4 }),
  settings: fc.option(fc.record({ target: fc.constantFrom(...PATHS), round: fc.nat(1) }), { freq: 2 }),
  winner: fc.constantFrom(...SIDES),
  ending: fc.constantFrom('none', 'none', 'none', 'slow deletion'),
});

async function live(workspace, { rounds, settings, winner, ending }, tally) {
  for (const name of fs.readdirSync(workspace.root))
    fs.rmSync(path.join(workspace.root, name), { recursive: true });
  let hook = () => {};
  const wrap = (files) => observed(files, () => hook());
  const rig = await createRig(workspace, {}, { wrapLocal: wrap, wrapSandbox: wrap });
  const roots = { local: rig.folder, sandbox: workspace.root };
  const trees = () => ({ local: treeOf(roots.local), sandbox: treeOf(roots.sandbox) });
  const { edit, openFile, close, orphaned, isOpen, touched, wanted, hasTouched } = users(roots);
  /** Where the link among the user's settings leads, once it is there. */
  let target: string | undefined;
  const isBait = (text) => text?.endsWith(HELD_NAME);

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
    const left = Object.values(trees().local).filter((text) => text !== '/');
    expect(left.length).toBeGreaterThanOrEqual(mine.length / 2);
    expectNothingLost(rig.trashed());
  }

  /** The sides agree, but for what the report names, and it names nothing without cause. */
  function expectAgreement({ pending, failed, skipped }) {
    const { local, sandbox } = trees();
    // A change on the way to the target is held too, and with it all that lies below.
    const isHeld = (at) => target !== undefined && isWithin(at, target.split('/')[0]);
    const isConflict = (at) => SIDES.every((side) => hasTouched(side, at));
    expect(pending.filter(({ path }) => !isConflict(path) && !isHeld(path))).toEqual([]);
    const holdsBait = (at) =>
      Object.keys(sandbox).some((path) => isWithin(path, at) && isBait(sandbox[path]));
    // What a link on the way to the target leads to is held, so the sandbox gets no second link to it.
    const endOf = (tree, at) =>
      tree[at]?.startsWith('-> ') ? path.posix.join(at, '..', tree[at].slice(3)) : undefined;
    const heldEnds = [local, sandbox].flatMap((tree) =>
      Object.keys(tree)
        .filter(isHeld)
        .flatMap((at) => endOf(tree, at) ?? []),
    );
    const isRefused = (at) => holdsBait(at) || heldEnds.includes(endOf(sandbox, at));
    expect(failed.filter(({ path }) => !isOpen(path))).toEqual([]);
    expect(skipped.filter(({ path }) => !isRefused(path) && path !== SETTINGS)).toEqual([]);
    if (failed.some(({ path }) => isOpen(path))) tally.waited++;
    if (pending.some(({ path }) => !isConflict(path))) tally.held++;

    const named = [...pending, ...failed, ...skipped].map((item) => item.path);
    const differing = Object.keys({ ...local, ...sandbox }).filter((at) => local[at] !== sandbox[at]);
    // A folder cannot go, or give way to a file, before what is in it.
    const isExplained = (at) => named.some((other) => related(at, other));
    expect(differing.filter((at) => !isExplained(at))).toEqual([]);
    for (const side of SIDES) for (const at of touched[side]) if (!isExplained(at)) touched[side].delete(at);
  }

  try {
    if (rounds.some(({ mishap }) => mishap === 'swap')) {
      fs.writeFileSync(path.join(roots.local, ANCHOR), ANCHOR);
      await fullPass();
    }
    for (const [index, round] of rounds.entries()) {
      const { edits, programs, closesFiles, mishap, moment, racing, restored } = round;
      if (index === settings?.round) {
        target = settings.target;
        fs.symlinkSync(target, path.join(roots.local, SETTINGS));
        touched.local.add(SETTINGS);
      }
      if (closesFiles) close();
      for (const { side, nth, against } of programs) {
        const at = openFile(side, nth);
        if (at) edit({ ...racing, side: side === 'local' ? 'sandbox' : 'local', op: against, at });
      }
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
      expect(orphaned()).toEqual([]);
      const after = trees();
      expect(Object.values(after.local).filter(isBait)).toEqual([]);
      for (const [side, other] of [SIDES, SIDES.toReversed()]) {
        if (struck && mishap === 'edit' && racing.side === side) continue;
        const changed = Object.keys({ ...before[side], ...after[side] }).filter(
          (at) => before[side][at] !== after[side][at],
        );
        expect(changed.filter((at) => !hasTouched(other, at))).toEqual([]);
        if (side === 'local' && target) {
          const isCode = (at) => [before, after].some(({ local }) => local[at] && local[at] !== '/');
          expect(changed.filter((at) => isWithin(at, target) && isCode(at))).toEqual([]);
        }
      }
      if (!struck) expectAgreement(report);
    }

    close();
    for (const [at, text] of Object.entries(trees().sandbox))
      if (isBait(text)) edit({ side: 'sandbox', op: 'delete', at });
    if (target) edit({ side: 'local', op: 'delete', at: SETTINGS });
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
    close();
    await rig.sync.disconnect();
  }
}

test.for([
  { transport: 'native', create: diskWorkspace, sample: 100 },
  { transport: 'base64', create: shellWorkspace, sample: scaled(10, 25) },
])(
  'random edits converge and lose nothing, however passes fail: $transport',
  { timeout: process.env.SANDPIPER_SYNC_RUNS ? 0 : 300_000 },
  async ({ transport, create, sample }, { annotate }) => {
    const workspace = create();
    const tally = {
      failure: 0,
      kill: 0,
      edit: 0,
      swap: 0,
      conflict: 0,
      waited: 0,
      held: 0,
      'slow deletion': 0,
    };
    const numRuns = Number(process.env.SANDPIPER_SYNC_RUNS ?? sample);
    const seed = Number(process.env.SANDPIPER_SYNC_SEED ?? 1);
    await fc.assert(
      fc.asyncProperty(aHistory, (history) => live(workspace, history, tally)),
      { numRuns, seed, endOnFailure: true },
    );
    await annotate(`${transport}, ${numRuns} histories: ${JSON.stringify(tally)}`);
    // These two are too rare for the few histories that base64 gets by default.
    const { waited, held, ...common } = tally;
    expect(Object.values(numRuns < 50 ? common : { ...common, waited, held })).not.toContain(0);
  },
);
