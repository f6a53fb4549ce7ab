import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { exportFiles } from '../../../extension/sync/export';
import { readFiles, temporaryFolder } from '../folders';
import { createRig, syncedRig, type Setup } from './rig';

export function travellingScenarios(setup: Setup) {
  test('bytes travel unconverted, in small files and in large ones', async () => {
    const files = {
      text: Buffer.from('\ufeffa\r\nb\n\0'),
      large: randomBytes(700_001),
      empty: Buffer.alloc(0),
    };
    const rig = await syncedRig(await setup(), files);
    expect(await rig.inSandbox('sha256sum large')).toContain(
      createHash('sha256').update(files.large).digest('hex'),
    );
    await rig.inSandbox('mkdir back; cp text large empty back');
    await rig.sync.sync();
    for (const [name, bytes] of Object.entries(files)) {
      expect(readFileSync(path.join(rig.folder, 'back', name)).equals(bytes)).toBe(true);
    }
  });

  test('empty folders and the executable bit travel', async () => {
    const rig = await createRig(await setup(), { tool: '1', plain: '2' });
    await rig.atHome('chmod +x tool; mkdir empty');
    await rig.sync.sync();
    await rig.inSandbox(
      'test -x tool && test ! -x plain && test -d empty && chmod -x tool && chmod +x plain && mkdir hollow',
    );
    await rig.sync.sync();
    expect(await rig.atHome('test ! -x tool && test -x plain && test -d hollow && echo yes')).toBe('yes\n');
  });

  test('any legal name travels there and back', async () => {
    const names = [
      '-rf',
      ' a b ',
      'new\nline',
      'tab\t',
      `'"$(x)\`y\``,
      'back\\slash',
      '*?[',
      'é日本🙂',
      '...',
      'n'.repeat(255),
    ];
    const rig = await syncedRig(
      await setup(),
      Object.fromEntries(names.map((name) => [`out/${name}`, name])),
    );
    await rig.inSandbox('mv out back');
    expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [], failed: [] });
    expect(rig.localFiles()).toEqual(Object.fromEntries(names.map((name) => [`back/${name}`, name])));
  });

  test('a link inside the folder travels, and other links and pipes are listed and block nothing', async () => {
    const rig = await createRig(await setup(), { 'dir/a': '1' });
    await rig.atHome('ln -s dir/a near; ln -s /no/such/place far');
    await rig.sync.sync();
    expect(await rig.inSandbox('readlink near')).toBe('dir/a\n');
    await rig.inSandbox(
      'ln -s ../near dir/up; ln -s ../out out; ln -s far/passwd via; ln -s .git/config git; mkfifo pipe; printf 2 > b',
    );
    await rig.sync.sync();
    expect(readlinkSync(path.join(rig.folder, 'dir/up'))).toBe('../near');
    expect(await rig.atHome('ls')).toBe('b\ndir\nfar\nnear\n');
    expect(rig.skipped()).toEqual(['local far', 'sandbox git', 'sandbox out', 'sandbox pipe', 'sandbox via']);
  });

  test('ignored files, secrets, swap files and .git stay where they are', async () => {
    const home = { '.env': 's', '.git/config': 'c', 'node_modules/x': 'm', 'a.log': 'l', '.a.swp': 'w' };
    const rig = await syncedRig(await setup(), { ...home, '.gitignore': '*.log', a: '1' });
    expect(await rig.sandboxFiles()).toEqual({ '.gitignore': '*.log', a: '1' });
    await rig.inSandbox('mkdir -p sub/.git .GIT __pycache__; touch sub/.git/x .GIT/x __pycache__/x b.log a~');
    await rig.sync.sync();
    expect(rig.localFiles()).toEqual({ ...home, '.gitignore': '*.log', a: '1' });
    expect(rig.skipped()).toEqual(['sandbox .GIT', 'local .env']);
    const { ignored, ...rest } = rig.sync.sandboxOnly();
    expect(rest).toEqual({ unsynced: [], skipped: ['.GIT'], repositories: ['sub/.git'] });
    expect(ignored.sort()).toEqual(['__pycache__', 'a~', 'b.log']);
  });

  test('an export holds ignored files too, a repository under an inert name, and no link out of it', async () => {
    const workspace = await setup();
    await workspace.run(
      'mkdir -p node_modules/m .git; printf 1 > node_modules/m/a; printf 2 > b; touch .git/config; ln -s /no/such/place out; ln -s b in',
    );
    const folder = temporaryFolder();
    const { files, skipped } = await exportFiles(workspace.files, createDiskFiles(folder), undefined);
    expect(readFiles(folder)).toEqual({ 'node_modules/m/a': '1', b: '2', 'sandbox.git/config': '' });
    expect(files).toBe(4);
    expect(skipped.map((entry) => entry.path)).toEqual(['out']);
  });
}
