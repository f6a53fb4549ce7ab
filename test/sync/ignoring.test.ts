import { existsSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { denying, observed, recorder } from '../support/sync-doubles';
import { createRig, diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';

const namesIn = async (rig) => Object.keys(await rig.sandboxFiles()).sort();

test('tracked files travel although git ignores them, unless .sandpiperignore names them', async () => {
  const files = {
    '.gitignore': 'dist',
    '.sandpiperignore': 'big',
    'dist/in/tracked': '',
    'dist/built': '',
    big: '',
  };
  const rig = await createRig(diskWorkspace(), files);
  await rig.atHome('git init -q; git add -f dist/in/tracked big');
  await rig.sync.sync();
  expect(await namesIn(rig)).toEqual(['.gitignore', '.sandpiperignore', 'dist/in/tracked']);
  await rig.atHome('git add -f dist/built');
  await rig.sync.sync();
  expect(await namesIn(rig)).toContain('dist/built');
});

test('asking git runs nothing that the repository configures', async () => {
  const rig = await createRig(diskWorkspace(), { '.gitignore': 'a', a: '' });
  await rig.atHome('git init -q; git add -f a; git config core.fsmonitor "touch ran; false"');
  await rig.sync.sync();
  expect(await namesIn(rig)).toEqual(['.gitignore', 'a']);
  expect(existsSync(path.join(rig.folder, 'ran'))).toBe(false);
  await rig.atHome('git ls-files');
  expect(existsSync(path.join(rig.folder, 'ran'))).toBe(true);
});

test('.sandpiperignore can let through what git or the defaults ignore', async () => {
  const files = {
    '.gitignore': 'dist',
    '.sandpiperignore': '\ufeff!dist\r\n!.venv\r\n',
    'dist/a': '',
    '.venv/pyvenv.cfg': '',
  };
  expect(await namesIn(await syncedRig(diskWorkspace(), files))).toEqual(Object.keys(files).sort());
});

test('ignored folders are entered on neither side', async () => {
  const { wrap, paths } = recorder();
  const files = { '.gitignore': 'out/', 'out/a/b': '', 'node_modules/c/d': '', 'src/e': '' };
  const rig = await createRig(diskWorkspace(), files, { wrapLocal: wrap, wrapSandbox: wrap });
  await rig.inSandbox('mkdir -p out/x .venv/y .git/z');
  await rig.sync.sync();
  expect(new Set(paths.scan)).toEqual(new Set(['', 'src']));
});

test('a change of rules deletes nothing, in either direction', async () => {
  const rig = await syncedRig(diskWorkspace(), { 'a.log': '1', 'out/b': '2' });
  await rig.atHome('printf "*.log\\nout" > .gitignore');
  await rig.sync.sync();
  expect(await namesIn(rig)).toEqual(['.gitignore', 'a.log', 'out/b']);
  await rig.inSandbox('rm -r a.log out');
  await rig.sync.sync();
  await rig.atHome('rm .gitignore');
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ 'a.log': '1', 'out/b': '2' });
  expect(await rig.sandboxFiles()).toEqual(rig.localFiles());
});

test("the sandbox's own ignore files have no say", async () => {
  const rig = await syncedRig(diskWorkspace(), { '.gitignore': 'private', private: '1' });
  await rig.inSandbox('printf a > .gitignore; touch a');
  await rig.sync.sync();
  expect(await namesIn(rig)).toEqual(['.gitignore', 'a']);
  expect(rig.localFiles()).toEqual({ '.gitignore': 'private', private: '1', a: '' });
});

test('an ignore file that cannot be read stops its folder, and nothing else', async () => {
  let broken = false;
  const wrapLocal = (files) => denying(files, (at) => broken && at === 'pkg/.gitignore');
  const rig = await syncedRig(
    diskWorkspace(),
    { 'pkg/.gitignore': 'private', 'pkg/private': '1', 'pkg/a': '2' },
    { wrapLocal },
  );
  broken = true;
  await rig.atHome('touch pkg/.gitignore b');
  await rig.inSandbox('rm pkg/a');
  const { failed } = await rig.sync.sync();
  expect(failed).toEqual([{ path: 'pkg', side: 'local', reason: expect.stringContaining('.gitignore') }]);
  expect(await namesIn(rig)).toEqual(['b', 'pkg/.gitignore']);
  expect(Object.keys(rig.localFiles())).toContain('pkg/a');
});

test('an ignore file in UTF-16 is refused by name', async () => {
  const rig = await createRig(diskWorkspace(), {
    '.gitignore': Buffer.from('\ufeffprivate', 'utf16le'),
    private: '',
  });
  await expect(rig.sync.sync()).rejects.toThrow(/\.gitignore is not UTF-8/);
  expect(await namesIn(rig)).toEqual([]);
});

test.each(['mv .gitignore .gitignore~', ': > .gitignore'])(
  'rules hold in the middle of their own save: %s',
  async (half) => {
    let finishSave = () => {};
    const wrapLocal = (files) =>
      observed(files, ({ call, at }) => call === 'scan' && at === 'start' && finishSave());
    const files = { '.gitignore': 'private', private: '1' };
    const rig = await syncedRig(diskWorkspace(), files, { wrapLocal, timing: { settleMs: 50 } });
    await rig.atHome(half);
    let scans = 0;
    finishSave = () => ++scans === 2 && rig.atHome('printf private > .gitignore');
    await rig.sync.sync();
    expect(await namesIn(rig)).toEqual(['.gitignore']);
  },
);

test("a deleted folder's own ignore file still covers what the sandbox built in it", async () => {
  const rig = await syncedRig(diskWorkspace(), { 'pkg/.gitignore': 'built', 'pkg/a': '' });
  await rig.inSandbox('touch pkg/built');
  await rig.atHome('rm -r pkg');
  await rig.restart();
  await rig.sync.sync();
  await rig.sync.sync();
  expect(await rig.atHome('ls -A')).toBe('');
  expect(await namesIn(rig)).toEqual(['pkg/built']);
});

test('secrets are listed and stay home, until they are included', async () => {
  const secrets = ['.ENV.local', '.env', '.ssh/config', 'certs/site.pem', 'id_ed25519'];
  const plain = ['.env.example', 'id_ed25519.pub', 'keyboard.ts'];
  const files = Object.fromEntries([...secrets, ...plain].map((name) => [name, '']));
  const rig = await syncedRig(diskWorkspace(), files);
  expect(await namesIn(rig)).toEqual(plain);
  expect(rig.sync.skipped()).toHaveLength(secrets.length);
  expect(await namesIn(await syncedRig(diskWorkspace(), files, { include: ['.env'] }))).toEqual([
    '.env',
    ...plain,
  ]);
});

test('included patterns reach into ignored folders, but never to .git, and are still held', async () => {
  const files = {
    '.gitignore': 'dist\n.vscode',
    'dist/a/x.js': '',
    'dist/a/x.map': '',
    'dist/b/y': '',
    '.git/config': '',
  };
  const rig = await syncedRig(diskWorkspace(), files, { include: ['dist/a/*.js', '.git', '.vscode'] });
  expect(await rig.inSandbox('find dist | sort; ls -A')).toBe(
    'dist\ndist/a\ndist/a/x.js\n.gitignore\ndist\n',
  );
  await rig.inSandbox('mkdir .vscode; touch .vscode/tasks.json');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held add .vscode/tasks.json']);
});

test('keep brings back ignored output, through the trash and under the hold rules', async () => {
  const files = { '.gitignore': 'dist\nlogs', 'dist/app.js': 'old', 'dist/mine': 'mine' };
  const rig = await syncedRig(diskWorkspace(), files);
  await rig.inSandbox(`mkdir -p dist logs/deep logs/none node_modules/m/dist; printf new > dist/app.js
    touch dist/.envrc dist/.env logs/deep/r.xml logs/none/r.txt node_modules/m/dist/x`);
  expect(await rig.sync.keep(['dist', '*.xml'])).toEqual(['dist/app.js', 'logs/deep/r.xml']);
  expect(rig.localFiles()).toEqual({ ...files, 'dist/app.js': 'new', 'logs/deep/r.xml': '' });
  expect(await rig.atHome('ls logs')).toBe('deep\n');
  expect(rig.trashed()).toEqual(['old']);
  expect(rig.pending()).toEqual(['held add dist/.envrc']);
  expect(await namesIn(rig)).not.toContain('dist/mine');

  await rig.atHome('printf edited > dist/app.js');
  await rig.sync.sync();
  expect(rig.localFiles()['dist/app.js']).toBe('edited');
});
