// How much sync asks of the two sides, and when.
import { linkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SIDES } from '../../extension/sync/state/entries';
import { readFiles, temporaryFolder } from '../support/folders';
import { observed, recorder } from '../support/sync-doubles';
import { createRig, diskWorkspace, numbered, syncedRig } from '../support/sync-scenarios/rig';

/** Passes every entry through `change`, wherever it is reported. */
function showing(files, change) {
  const shown = (answer) => (answer.entry ? { ...answer, entry: change(answer.entry) } : answer);
  return {
    ...files,
    async *scan(folders) {
      for await (const part of files.scan(folders)) yield { ...part, entries: part.entries.map(change) };
    },
    async *read(paths) {
      for await (const file of files.read(paths)) yield shown(file);
    },
    apply: async (changes) => (await files.apply(changes)).map(shown),
  };
}
const aged = (files) => showing(files, (entry) => ({ ...entry, racy: false }));

/** A watch that reports only what the test tells it to. */
function scriptedWatch() {
  const script = { emit: undefined, opened: 0 };
  const watch = async (listener) => {
    script.emit = listener;
    script.opened++;
    return { add: async () => {}, close() {} };
  };
  return { script, wrapSandbox: (files) => ({ ...files, watch }) };
}

test('a first sync takes a handful of calls, and reads each file once', async () => {
  const [local, sandbox] = [recorder(), recorder()];
  const files = numbered(2000, (index) => `a${index % 10}/b${index % 100}/f${index}`);
  await syncedRig(diskWorkspace(), files, { wrapLocal: local.wrap, wrapSandbox: sandbox.wrap });
  expect(sandbox.calls).toEqual(['scan', 'stat', 'stat', 'apply', 'apply', 'flush']);
  expect(local.paths.read.toSorted()).toEqual(Object.keys(files).sort());
});

test('unchanged files are neither read nor written, even after a restart', async () => {
  const { wrap, calls, clear } = recorder();
  const both = (files) => wrap(aged(files));
  const rig = await syncedRig(
    diskWorkspace(),
    { a: '1', 'b/c/d': '2' },
    { wrapLocal: both, wrapSandbox: both },
  );
  await rig.restart();
  clear();
  await rig.sync.settle();
  // Each stat is of a root, but for two that look for git's index.
  expect(calls.sort()).toEqual(['scan', 'scan', 'stat', 'stat', 'stat', 'stat', 'stat']);
});

test('a same-size edit is read once, and a mere touch is not copied', async () => {
  const { wrap, paths, clear } = recorder();
  const rig = await syncedRig(
    diskWorkspace(),
    { a: '1', b: '1' },
    { wrapLocal: (files) => wrap(aged(files)), wrapSandbox: aged },
  );
  clear();
  await rig.atHome('printf 2 > a; touch -t 202001010000 a b');
  expect((await rig.sync.sync()).toSandbox).toBe(1);
  expect(paths.read).toEqual(['a', 'b']);
});

test('a save lists only its own folder', async () => {
  const { wrap, paths, clear } = recorder();
  const files = numbered(20, (index) => `d${index}/f`);
  const rig = await syncedRig(diskWorkspace(), files, { watch: true, wrapLocal: wrap, wrapSandbox: wrap });
  await rig.sync.sync();
  clear();
  await rig.atHome('printf saved > d7/f');
  await expect.poll(() => rig.inSandbox('cat d7/f')).toBe('saved');
  expect(new Set(paths.scan)).toEqual(new Set(['d7']));
});

test('a racy stamp is not cached, and guards nothing until it has aged', async () => {
  let scansWhileYoung = Infinity;
  const frozen = (files) =>
    showing(files, (entry) => (scansWhileYoung > 0 ? { ...entry, stamp: 'same', racy: true } : entry));
  const guards = [];
  const wrapLocal = (files) =>
    observed(frozen(files), ({ call, at }) => {
      if (call === 'scan' && at === 'start') scansWhileYoung--;
      if (call === 'apply') guards.push(scansWhileYoung > 0);
    });
  const rig = await syncedRig(diskWorkspace(), { a: '1' }, { wrapLocal });
  await rig.atHome('printf 2 > a');
  await rig.sync.sync();
  expect(await rig.sandboxFiles()).toEqual({ a: '2' });

  scansWhileYoung = 4;
  await rig.inSandbox('printf 3 > a');
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ a: '3' });
  expect(guards).not.toContain(true);
});

test('a large file is written while it is still being read', async () => {
  let unread = 0;
  let unreadAtFirstWrite;
  const wrapLocal = (files) => ({
    ...files,
    async *read(paths) {
      for await (const { entry, content } of files.read(paths)) {
        unread = entry.size;
        yield {
          entry,
          content: (async function* () {
            for await (const chunk of content) yield ((unread -= chunk.length), chunk);
          })(),
        };
      }
    },
  });
  const wrapSandbox = (files) =>
    observed(files, ({ call, at }) => call === 'apply' && at === 'item' && (unreadAtFirstWrite = unread));
  await syncedRig(diskWorkspace(), { large: Buffer.alloc(2 ** 22) }, { wrapLocal, wrapSandbox });
  // The first chunk is read early, to see whether the file is a database.
  expect([unreadAtFirstWrite, unread]).toEqual([2 ** 22 - 2 ** 18, 0]);
});

test('settle finds an edit of which no event has come', async () => {
  const rig = await syncedRig(diskWorkspace(), { 'dir/a': '1' }, { watch: true, ...scriptedWatch() });
  await rig.inSandbox('printf 2 > dir/b');
  writeFileSync(path.join(rig.folder, 'dir/a'), '3');
  await rig.sync.settle();
  expect(rig.localFiles()).toEqual({ 'dir/a': '3', 'dir/b': '2' });
  expect(await rig.sandboxFiles()).toEqual(rig.localFiles());
});

test('settling from one side lists only that one, and finds what no watch reports', async () => {
  const recorders = { local: recorder(), sandbox: recorder() };
  const workspace = diskWorkspace();
  const rig = await syncedRig(
    workspace,
    { 'dir/local': '1', 'dir/sandbox': '1' },
    { watch: true, wrapLocal: recorders.local.wrap, wrapSandbox: recorders.sandbox.wrap },
  );
  const roots = { local: rig.folder, sandbox: workspace.root };
  for (const [from, to] of [SIDES, SIDES.toReversed()]) {
    await rig.sync.sync();
    const elsewhere = path.join(temporaryFolder(), 'link');
    linkSync(path.join(roots[from], 'dir', from), elsewhere);
    writeFileSync(elsewhere, 'unseen');
    recorders[to].clear();
    await rig.sync.settle(from);
    expect(readFiles(roots[to])[`dir/${from}`]).toBe('unseen');
    expect(recorders[to].paths.scan).not.toContain('');
  }
});

test('settling from one side lists the other too, if that has no watch', async () => {
  const wrapSandbox = (files) => ({ ...files, watch: undefined });
  const rig = await syncedRig(diskWorkspace(), { 'dir/a': '1' }, { watch: true, wrapSandbox });
  await rig.inSandbox('printf 2 > dir/a');
  await rig.sync.settle('local');
  expect(rig.localFiles()).toEqual({ 'dir/a': '2' });
});

test.each(['overflow', 'lost'])('after %s, everything is listed before sync is idle again', async (kind) => {
  const { script, wrapSandbox } = scriptedWatch();
  const rig = await syncedRig(diskWorkspace(), { 'dir/a': '1' }, { watch: true, wrapSandbox });
  await rig.sync.sync();
  await rig.inSandbox('printf 2 > dir/a');
  script.emit({ kind });
  expect(rig.sync.status.phase).toBe('syncing');
  await vi.waitFor(() => expect(rig.sync.status.phase).toBe('idle'), { timeout: 60_000, interval: 1 });
  expect(rig.localFiles()).toEqual({ 'dir/a': '2' });
});

test('a folder that is swapped for another is still watched', async () => {
  const rig = await syncedRig(diskWorkspace(), { 'a/deep/f': '1', 'b/deep/f': '2' }, { watch: true });
  await rig.inSandbox('mv a c; mv b a; mv c b');
  await expect.poll(rig.localFiles).toEqual({ 'a/deep/f': '2', 'b/deep/f': '1' });
  await rig.inSandbox('printf 3 > a/deep/f');
  await expect.poll(rig.localFiles).toEqual({ 'a/deep/f': '3', 'b/deep/f': '1' });
});

test('without a watch it polls ever more rarely, and at once when poked', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const polls = [];
  const note = ({ call, at }) => call === 'scan' && at === 'start' && polls.push(performance.now());
  const wrapSandbox = (files) => observed({ ...files, watch: undefined }, note);
  const rig = await createRig(diskWorkspace(), {}, { watch: true, wrapSandbox, timing: { commitMs: 1e9 } });
  const turns = async () => {
    for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
  };
  while (polls.length < 7) {
    await turns();
    await vi.advanceTimersByTimeAsync(50);
  }
  await turns();
  expect(polls[6] - polls[5]).toBeGreaterThanOrEqual(4000);
  expect(polls[2] - polls[1]).toBeLessThan(1000);
  rig.sync.poke();
  await turns();
  expect(polls).toHaveLength(8);
});

test('with watching off, nothing happens until it is asked for', async () => {
  const { wrap, calls } = recorder();
  const { script, wrapSandbox } = scriptedWatch();
  const rig = await createRig(diskWorkspace(), { a: '1' }, { wrapLocal: wrap, wrapSandbox });
  rig.sync.poke();
  expect(await rig.sandboxFiles()).toEqual({});
  expect(calls).toEqual([]);
  await rig.sync.sync();
  expect([rig.sync.status.phase, script.opened]).toEqual(['idle', 0]);
});
