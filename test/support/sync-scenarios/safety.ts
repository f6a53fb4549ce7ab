import { expect, test } from 'vitest';
import { numbered, syncedRig, type Setup } from './rig';

export function safetyScenarios(setup: Setup) {
  test('a sandbox that comes back with only a new .bashrc deletes nothing, and can be restored', async () => {
    const files = numbered(21, (index) => `dir${index % 3}/f${index}`);
    const rig = await syncedRig(await setup(), files);
    await rig.inSandbox('rm -r dir*; printf x > .bashrc');
    expect((await rig.sync.sync()).halt).toMatchObject({ reason: 'deletions', deletions: 21 });
    expect(rig.localFiles()).toEqual(files);
    expect((await rig.sync.sync({ answer: 'restore' })).halt).toBeUndefined();
    expect(await rig.sandboxFiles()).toEqual({ ...files, '.bashrc': 'x' });
  });

  test('accepted deletions go to the trash, and undo brings them back', async () => {
    const files = numbered(6, (index) => `dir/f${index}`);
    const rig = await syncedRig(await setup(), files);
    await rig.inSandbox('rm -r dir');
    await rig.sync.sync();
    await rig.sync.sync({ answer: 'accept-deletions' });
    expect(await rig.atHome('ls -A')).toBe('');
    expect(await rig.undo()).toEqual(Object.keys(files));
    await rig.sync.sync();
    expect(await rig.sandboxFiles()).toEqual(files);
  });

  test('deleting a folder leaves its ignored children alone, with nothing pending', async () => {
    const rig = await syncedRig(await setup(), { '.gitignore': '.env', 'pkg/.env': 'secret', 'pkg/a': '1' });
    await rig.inSandbox('rm -rf pkg');
    await rig.sync.sync();
    expect(await rig.sync.sync()).toMatchObject({ pending: [], toSandbox: 0, toLocal: 0 });
    expect(rig.localFiles()).toEqual({ '.gitignore': '.env', 'pkg/.env': 'secret' });
    expect(await rig.inSandbox('ls -A')).toBe('.gitignore\n');
  });

  test('what the host acts on by itself is held', async () => {
    const rig = await syncedRig(await setup(), { '.gitignore': 'x', a: '1' });
    await rig.inSandbox(
      'mkdir .vscode; printf evil > .vscode/tasks.json; printf evil > .envrc; rm .gitignore; printf 2 > a',
    );
    await rig.sync.sync();
    expect(rig.pending()).toEqual([
      'held add .envrc',
      'held delete .gitignore',
      'held add .vscode/tasks.json',
    ]);
    expect(rig.localFiles()).toEqual({ '.gitignore': 'x', a: '2' });
  });

  test('after going back in time, old, empty and missing files are held, and local work goes on', async () => {
    const rig = await syncedRig(await setup(), { old: 'new', empty: 'full', missing: 'here', mine: '1' });
    await rig.sync.disconnect();
    await rig.inSandbox('printf older > old; : > empty; rm missing');
    await rig.atHome('printf 2 > mine; printf 3 > added');
    await rig.reconnect({ rewound: true });
    await rig.sync.sync();
    await rig.restart();
    await rig.sync.sync();
    expect(rig.pending()).toEqual(['held modify empty', 'held delete missing', 'held modify old']);
    expect(rig.localFiles()).toEqual({ old: 'new', empty: 'full', missing: 'here', mine: '2', added: '3' });
    expect(await rig.sandboxFiles()).toEqual({ old: 'older', empty: '', mine: '2', added: '3' });
  });

  test('what an interrupted write left behind is cleared on both sides', async () => {
    const rig = await syncedRig(await setup(), { 'dir/a': '1' });
    await rig.atHome('printf half > dir/.sandpiper-tmp-1');
    await rig.inSandbox(
      'mkdir .sandpiper-tmp-2; printf half > .sandpiper-tmp-2/x; printf half > dir/.sandpiper-tmp-3',
    );
    await rig.restart();
    await rig.sync.sync();
    expect(rig.localFiles()).toEqual({ 'dir/a': '1' });
    expect(await rig.sandboxFiles()).toEqual({ 'dir/a': '1' });
  });
}
