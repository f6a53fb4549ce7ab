import { expect, test } from 'vitest';
import { syncedRig, type Setup } from './rig';

export function decidingScenarios(setup: Setup) {
  test('edits, new files, renames and deletions travel both ways', async () => {
    const rig = await syncedRig(await setup(), { a: '1', 'dir/b': '2', 'dir/deep/c': '3', d: '4', e: '5' });
    await rig.atHome('printf local > a; mv dir/b dir/renamed; rm d');
    await rig.inSandbox('printf there > dir/deep/c; mkdir new; printf 6 > new/f; rm e');
    const report = await rig.sync.sync();
    const expected = { a: 'local', 'dir/renamed': '2', 'dir/deep/c': 'there', 'new/f': '6' };
    expect(rig.localFiles()).toEqual(expected);
    expect(await rig.sandboxFiles()).toEqual(expected);
    expect(report).toEqual({ toSandbox: 4, toLocal: 4, pending: [], skipped: [], failed: [] });
    expect(await rig.sync.sync()).toMatchObject({ toSandbox: 0, toLocal: 0 });
  });

  test('the same change on both sides is no conflict, and an edit beats a delete', async () => {
    const rig = await syncedRig(await setup(), { same: '1', mine: '1', 'dir/theirs': '1', 'dir/other': '1' });
    await rig.atHome('printf both > same; printf edited > mine; rm -r dir');
    await rig.inSandbox('printf both > same; rm mine; printf edited > dir/theirs');
    expect((await rig.sync.sync()).pending).toEqual([]);
    const expected = { same: 'both', mine: 'edited', 'dir/theirs': 'edited' };
    expect(rig.localFiles()).toEqual(expected);
    expect(await rig.sandboxFiles()).toEqual(expected);
  });

  test('a conflict keeps both versions, blocks nothing else, and its loser goes to the trash', async () => {
    const rig = await syncedRig(await setup(), { a: '0', b: '0', c: '0' });
    await rig.atHome('printf a-here > a; printf b-here > b');
    await rig.inSandbox('printf a-there > a; printf b-there > b; printf 1 > c');
    await rig.sync.sync();
    expect(rig.pending()).toEqual(['conflict modify a', 'conflict modify b']);
    expect(rig.localFiles()).toEqual({ a: 'a-here', b: 'b-here', c: '1' });
    expect(await rig.sandboxFiles()).toEqual({ a: 'a-there', b: 'b-there', c: '1' });

    expect(await rig.sync.decide('local', [{ path: 'a' }])).toEqual(['a']);
    expect(await rig.sync.decide('sandbox', [{ path: 'b' }])).toEqual(['b']);
    expect(rig.localFiles()).toEqual({ a: 'a-here', b: 'b-there', c: '1' });
    expect(await rig.sandboxFiles()).toEqual(rig.localFiles());
    expect(rig.trashed()).toEqual(['0', 'a-there', 'b-here']);
    expect(rig.pending()).toEqual([]);
  });

  test('a same-size edit with its mtime put back is seen on either side', async () => {
    const rig = await syncedRig(await setup(), { a: 'aaa', b: 'bbb' });
    const age = (name: string) => `touch -t 202001010000 ${name}`;
    await rig.atHome(age('a'));
    await rig.inSandbox(age('b'));
    await rig.sync.sync();
    await rig.atHome(`printf AAA > a; ${age('a')}`);
    await rig.inSandbox(`printf BBB > b; ${age('b')}`);
    await rig.sync.sync();
    expect(rig.localFiles()).toEqual({ a: 'AAA', b: 'BBB' });
    expect(await rig.sandboxFiles()).toEqual({ a: 'AAA', b: 'BBB' });
  });

  test('a file becomes a folder, and a folder a file', async () => {
    const rig = await syncedRig(await setup(), { a: '1', 'b/c': '2', d: '3', 'e/f': '4' });
    await rig.atHome('rm -r a b; mkdir a; printf 5 > a/in; printf 6 > b');
    await rig.inSandbox('rm -r d e; mkdir d; printf 7 > d/in; printf 8 > e');
    await rig.sync.sync();
    const expected = { 'a/in': '5', b: '6', 'd/in': '7', e: '8' };
    expect(rig.localFiles()).toEqual(expected);
    expect(await rig.sandboxFiles()).toEqual(expected);
  });

  test('in review mode, accepting takes what was shown and rejecting restores the sandbox', async () => {
    const rig = await syncedRig(await setup(), { a: '1', b: '2', 'gone/c': '3' }, { mode: 'review' });
    await rig.inSandbox(
      'printf good > a; printf bad > b; rm -r gone; mkdir -p new/dir; printf junk > new/dir/d',
    );
    await rig.sync.sync();
    expect(rig.pending()).toEqual([
      'held modify a',
      'held modify b',
      'held delete gone/c',
      'held add new/dir/d',
    ]);
    expect(rig.localFiles()).toEqual({ a: '1', b: '2', 'gone/c': '3' });

    const [shown] = rig.sync.pending();
    expect(Buffer.from(await rig.sync.readVersion('a', 'sandbox', shown.version)).toString()).toBe('good');
    await rig.sync.decide('sandbox', [shown]);
    await rig.sync.decide('local', [{ path: '' }]);
    expect(rig.localFiles()).toEqual({ a: 'good', b: '2', 'gone/c': '3' });
    expect(await rig.sandboxFiles()).toEqual(rig.localFiles());
    expect((await rig.sync.sync()).pending).toEqual([]);
    expect(rig.trashed()).toEqual(['1', 'bad', 'junk']);
  });

  test('when watching or polling, changes arrive without being asked for', async () => {
    const rig = await syncedRig(await setup(), { a: '1', 'dir/b': '2' }, { watch: true });
    await rig.inSandbox('mkdir -p x/y; printf 3 > x/y/c; rm dir/b');
    await expect.poll(rig.localFiles).toEqual({ a: '1', 'x/y/c': '3' });
    await rig.atHome('printf 4 > x/y/c; mv a dir/a');
    await expect.poll(rig.sandboxFiles, { interval: 200 }).toEqual({ 'dir/a': '1', 'x/y/c': '4' });
    await rig.inSandbox('printf 5 > x/y/c');
    await expect.poll(rig.localFiles).toEqual({ 'dir/a': '1', 'x/y/c': '5' });
    await expect.poll(() => rig.sync.status.phase).toBe('idle');
  });
}
