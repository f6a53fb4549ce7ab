// How much content passes between the two sides.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { TICK_MS } from '../../extension/files/stamps';
import { isRange } from '../../extension/sandbox/files';
import { noise } from '../support/files-suite';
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
      if (moment.call === 'read') for (const at of moment.paths) read.add(at);
      return hook(moment);
    });
  const workspace = diskWorkspace();
  const rig = await syncedRig(workspace, files, { wrapSandbox, ...settings });
  // A file that is younger than a tick of the clock is rightly read again.
  const outgrowTick = () => delay(2 * TICK_MS);
  await outgrowTick();
  /** Returns what one sync cost. */
  async function sync() {
    sent = 0;
    read.clear();
    expect(await rig.sync.sync()).toMatchObject({ failed: [], pending: [] });
    await rig.atHome(`diff -r . '${workspace.root}'`);
    await outgrowTick();
    return { sent, read: read.size };
  }
  return { rig, sync };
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

const LARGE = noise(1_500_000);
const TWO_BLOCKS = 32 * 1024;

test('of a large file, only what changed is sent: after a restart, a move and an edit in the sandbox too', async () => {
  const { rig, sync } = await meteredRig({ large: LARGE });
  const signatures = () => fs.readdirSync(path.join(rig.stateFolder, 'signatures'));
  await rig.atHome('printf changed | dd of=large bs=1 seek=700000 conv=notrunc 2>&1');
  expect((await sync()).sent).toBeLessThan(TWO_BLOCKS);
  await rig.restart();
  await rig.atHome('(echo inserted; cat large) > new~; mv new~ large');
  expect((await sync()).sent).toBeLessThan(TWO_BLOCKS);
  await rig.inSandbox('echo theirs >> large');
  await sync();
  await rig.atHome('mv large moved');
  expect((await sync()).sent).toBe(0);
  await rig.atHome('echo ours >> moved');
  expect((await sync()).sent).toBeLessThan(TWO_BLOCKS);
  expect(signatures()).toHaveLength(1);
});

test.each([
  ['gone', (file) => fs.rmSync(file)],
  ['cut short', (file) => fs.truncateSync(file, 100)],
  ['zeroed', (file) => fs.writeFileSync(file, Buffer.alloc(fs.statSync(file).size))],
])('a large file arrives right when its signature is %s', async (_, damage) => {
  const { rig, sync } = await meteredRig({ large: LARGE });
  const folder = path.join(rig.stateFolder, 'signatures');
  damage(path.join(folder, fs.readdirSync(folder)[0]));
  await rig.atHome('echo more >> large');
  expect((await sync()).sent).toBeGreaterThan(LARGE.length - 2 * TWO_BLOCKS);
});

test('a large file is sent whole if the sandbox does not have the blocks that it was thought to', async () => {
  const other = Buffer.from(LARGE).fill(7, 5000, 5004);
  const { rig, sync } = await meteredRig({ large: LARGE, other });
  const signatureOf = (bytes) =>
    path.join(rig.stateFolder, 'signatures', createHash('sha256').update(bytes).digest('base64url'));
  fs.copyFileSync(signatureOf(other), signatureOf(LARGE));
  await rig.atHome('cat other > large');
  expect((await sync()).sent).toBeGreaterThanOrEqual(LARGE.length);
});

test('a large file that the sandbox edits while it is patched becomes a conflict, and keeps that edit', async () => {
  let strike;
  const hook = async ({ call, paths }) => call === 'apply' && paths[0] === 'large' && (await strike?.());
  const { rig } = await meteredRig({ large: LARGE }, { hook });
  strike = () => ((strike = undefined), rig.inSandbox('printf theirs >> large'));
  await rig.atHome('echo ours >> large');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['conflict modify large']);
  expect(await rig.inSandbox('tail -c 6 large')).toBe('theirs');
});
