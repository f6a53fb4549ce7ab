// The rules that git reads from outside the synced folder's own ignore files.
import path from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { temporaryFolder } from '../support/folders';
import { diskWorkspace, rigAt, shellIn } from '../support/sync-scenarios/rig';

const namesIn = async (rig) => Object.keys(await rig.sandboxFiles()).sort();

beforeEach(() => {
  vi.stubEnv('HOME', temporaryFolder({ '.gitconfig': '[user]\nname = t\nemail = t@t\n' }));
  vi.stubEnv('XDG_CONFIG_HOME', '');
});
afterEach(() => void vi.unstubAllEnvs());

/** Syncs the folder `at` of a new repository. */
async function syncedAt(at, files, script = '', options = {}) {
  const top = temporaryFolder(files);
  await shellIn(top, `git init -q; ${script}`);
  const rig = await rigAt(path.join(top, at), diskWorkspace(), options);
  await rig.sync.sync();
  return rig;
}

test("in a monorepo's package, the top .gitignore holds in both directions, but not for tracked files", async () => {
  const files = { '.gitignore': 'dist/\n*.local', 'api/a': '', 'api/my.local': '', 'api/dist/out': 'mine' };
  const rig = await syncedAt('api', files);
  await rig.inSandbox('mkdir dist; printf theirs > dist/out');
  await rig.atHome('git add -f my.local');
  await rig.sync.sync();
  expect(await rig.sandboxFiles()).toEqual({ a: '', 'my.local': '', 'dist/out': 'theirs' });
  expect(rig.localFiles()['dist/out']).toBe('mine');
});

test.each([
  ['a .gitignore above', '../.gitignore'],
  ['info/exclude', '../.git/info/exclude'],
  ['the default global file', '~/.config/git/ignore'],
])('a change of %s is noticed without a pass being asked for, and deletes nothing', async (_, file) => {
  const rig = await syncedAt('api', { 'api/a': '1' }, 'mkdir -p ~/.config/git', { watch: true });
  await rig.atHome(`printf 'a\\nb' > ${file}; touch b`);
  await expect.poll(() => rig.sync.sandboxOnly().ignored).toEqual(['a']);
  await rig.inSandbox('rm a');
  await rig.sync.sync();
  expect([rig.localFiles(), await namesIn(rig)]).toEqual([{ a: '1', b: '' }, []]);
  await rig.atHome(`rm ${file}`);
  await expect.poll(() => namesIn(rig), { timeout: 30_000 }).toEqual(['a', 'b']);
});

test('a change of core.excludesFile or core.ignoreCase is noticed', async () => {
  const rig = await syncedAt('api', { 'api/a': '', list: 'B\nc' });
  await rig.atHome('git config --global core.excludesFile list; git config core.ignoreCase true; touch b c');
  await rig.sync.sync();
  expect(await namesIn(rig)).toEqual(['a']);
  await rig.atHome('git config core.ignoreCase false');
  await rig.sync.sync();
  expect(await namesIn(rig)).toEqual(['a', 'b']);
});

test('rules from above hold in the middle of their own save', async () => {
  const timing = { settleMs: 60_000 };
  const rig = await syncedAt('api', { '.gitignore': 'private', 'api/private': '' }, '', { timing });
  await rig.atHome(': > ../.gitignore; touch a');
  await rig.sync.sync();
  expect(await namesIn(rig)).toEqual(['a']);
});

test.each([
  ['*', ''],
  ['*', 'git add -f build/p/a'],
  ['*\n!*/', ''],
  ['/*\n!/src', ''],
  ['build/', ''],
  ['build/p/**', ''],
])('a folder that %j ignores as a whole is synced by the other rules %s', async (rules, script) => {
  const inside = { '.gitignore': 'own', a: '', 'in/b': '', own: '', 'c.log': '', 'node_modules/d': '' };
  const files = Object.fromEntries(Object.entries(inside).map(([name, text]) => [`build/p/${name}`, text]));
  const rig = await syncedAt('build/p', { ...files, '.gitignore': `${rules}\n*.log` }, script);
  expect(await namesIn(rig)).toEqual(['.gitignore', 'a', 'in/b']);
});

test('a repository that lists what it wants keeps the rest home', async () => {
  const files = { '.gitignore': '*\n!*/\n!*.go', 'p/a.go': '', 'p/b.go': '', 'p/binary': '' };
  expect(await namesIn(await syncedAt('p', files, 'git add p/a.go'))).toEqual(['a.go', 'b.go']);
});

test('a submodule has its own rules and index, also once it is deleted here', async () => {
  const library = temporaryFolder({ '.gitignore': 'forced', forced: '' });
  await shellIn(library, 'git init -q; git add -f .; git commit -qm.');
  const rig = await syncedAt(
    '',
    { '.gitignore': '*.log' },
    `git -c protocol.file.allow=always submodule -q add '${library}' lib
     mkdir -p .git/modules/lib/info; echo private > .git/modules/lib/info/exclude; touch lib/private lib/a.log`,
  );
  expect(await namesIn(rig)).toEqual([
    '.gitignore',
    '.gitmodules',
    'lib/.gitignore',
    'lib/a.log',
    'lib/forced',
  ]);
  await rig.inSandbox('touch lib/private');
  await rig.atHome('rm -r lib');
  await rig.sync.sync();
  await rig.sync.sync();
  expect(await rig.atHome('ls')).toBe('');
});

test('when git refuses a repository, its ignore files still hold, and the log says so', async () => {
  const files = { '.gitignore': 'b', 'api/a': '', 'api/b': '', 'api/c': '' };
  const rig = await syncedAt('api', files, 'echo c > .git/info/exclude; echo "[" >> .git/config');
  expect(await namesIn(rig)).toEqual(['a']);
  expect(rig.log.join()).toMatch(/Git could not be asked .*bad config/);
});
