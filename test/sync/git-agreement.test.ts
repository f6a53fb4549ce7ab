import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { createRig, rigAt } from '../support/sync-scenarios/rig';
import { createDiskFiles } from '../../extension/files/disk-files';
import { scaled } from '../support/thorough';

const FOLDERS = ['a', 'b', 'a b', '[a]', '!a', '#b', 'b*'];
const FILES = ['x', 'y.log', 'a', 'x y', '#x', '!x', 'x '];
const PARTS = [
  ...['a', 'b', 'x', 'y.log', '*', '**', '*.log', '?', '[ab]', '[!a]', 'a*', '*b', 'a b', 'x y'],
  ...['\\[a\\]', '\\!a', '\\#x', '#x', 'x\\ ', 'b\\*'],
];

const aFolder = fc.array(fc.constantFrom('a', 'b', ...FOLDERS), { maxLength: 3 });
const aPattern = fc
  .tuple(
    fc.constantFrom('', '', '!'),
    fc.constantFrom('', '', '/'),
    fc.array(fc.constantFrom(...PARTS), { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/')),
    fc.constantFrom('', '', '/', '  ', '/ '),
  )
  .map((pieces) => pieces.join(''));
const anIgnoreFile = fc.record({
  /** Which folder of which file it lies in. */
  place: fc.tuple(fc.nat(), fc.nat(2)),
  lines: fc.array(fc.oneof({ weight: 8, arbitrary: aPattern }, fc.constantFrom('', '*', '!*/', 'a', '!a')), {
    maxLength: 5,
  }),
  newline: fc.constantFrom('\n', '\r\n'),
  bom: fc.constantFrom('', '\ufeff'),
});
const aTree = fc.record({
  paths: fc.array(fc.tuple(aFolder, fc.constantFrom(...FILES)), { minLength: 25, maxLength: 40 }),
  ignoreFiles: fc.array(anIgnoreFile, { minLength: 2, maxLength: 6 }),
});

function git(folder: string, args: string[], input?: string, home = folder) {
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' };
  const { stdout, stderr, error } = spawnSync('git', args, { cwd: folder, env, input, encoding: 'utf8' });
  expect(error ?? stderr).toBe('');
  return stdout;
}

test('exactly the files that git check-ignore passes reach the sandbox', async () => {
  const repository = temporaryFolder();
  git(repository, ['init', '-q', '-b', 'main']);
  let ignoredInAll = 0;
  await fc.assert(
    fc.asyncProperty(aTree, async ({ paths, ignoreFiles }) => {
      const names = paths.map(([folders, file]) => [...folders, file].join('/'));
      const files: Record<string, string> = {};
      for (const name of names)
        if (!paths.some(([folders]) => `${folders.join('/')}/`.startsWith(`${name}/`))) files[name] = '';
      for (const { place, lines, newline, bom } of ignoreFiles) {
        const folders = paths[place[0] % paths.length][0].slice(0, place[1]);
        files[[...folders, '.gitignore'].join('/')] = bom + lines.join(newline);
      }
      const root = temporaryFolder();
      const rig = await createRig(
        { files: { ...createDiskFiles(root), flush: async () => {} }, run: undefined },
        files,
      );
      await rig.sync.settle();
      await rig.sync.disconnect();

      const all = Object.keys(files);
      const args = [
        `--git-dir=${path.join(repository, '.git')}`,
        '--work-tree=.',
        'check-ignore',
        '-z',
        '--stdin',
      ];
      const ignored = git(rig.folder, args, all.join('\0')).split('\0').filter(Boolean);
      ignoredInAll += ignored.length;
      expect(Object.keys(readFiles(root)).sort()).toEqual(
        all.filter((name) => !ignored.includes(name)).sort(),
      );
    }),
    { numRuns: Number(process.env.SANDPIPER_SYNC_RUNS ?? scaled(40, 80)), seed: 1, endOnFailure: true },
  );
  expect(ignoredInAll).toBeGreaterThan(100);
});

const someRules = fc
  .array(
    fc.oneof(
      aPattern,
      fc.constantFrom('x', '!x', '*.log', '!*.log', 'X', '*.LOG', 'a', 'p/q/x', '/p/*/y.log', 'q/a'),
    ),
    {
      maxLength: 3,
    },
  )
  .map((lines) => lines.join('\n'));
const aLayout = fc.record({
  paths: fc.array(fc.tuple(aFolder, fc.constantFrom(...FILES, 'X', 'y.LOG')), {
    minLength: 20,
    maxLength: 30,
  }),
  prefix: fc.constantFrom('', 'p', 'p/q', 'p/[q]'),
  shape: fc.constantFrom('plain', 'worktree', 'separate'),
  global: fc.constantFrom('default', 'configured', 'included'),
  ignoreCase: fc.boolean(),
  isNested: fc.boolean(),
  rules: fc.array(someRules, { minLength: 8, maxLength: 8 }),
  forced: fc.array(fc.nat(), { maxLength: 3 }),
});

test('wherever the folder lies in a repository, exactly the files that git would add reach the sandbox', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const totals = { compared: 0, ignored: 0 };
  await fc.assert(
    fc.asyncProperty(
      aLayout,
      async ({ paths, prefix, shape, global, ignoreCase, isNested, rules, forced }) => {
        const home = temporaryFolder();
        for (const [name, value] of Object.entries({
          HOME: home,
          XDG_CONFIG_HOME: '',
          GIT_CONFIG_NOSYSTEM: '1',
        }))
          vi.stubEnv(name, value);
        const run = (cwd, ...args) => git(cwd, ['--literal-pathspecs', ...args], undefined, home);
        const top = path.join(home, 'top');
        const folder = path.join(top, prefix);
        const init = ['init', '-q', '-b', 'main'];
        if (shape === 'worktree') {
          run(home, ...init, 'main');
          run(
            home,
            '-C',
            'main',
            '-c',
            'user.name=t',
            '-c',
            'user.email=t@t',
            'commit',
            '-qm.',
            '--allow-empty',
          );
          run(home, '-C', 'main', 'worktree', 'add', '-q', top);
        } else {
          run(home, ...init, ...(shape === 'separate' ? ['--separate-git-dir', 'store'] : []), 'top');
        }
        run(top, 'config', 'core.ignoreCase', String(ignoreCase));
        const setting = '[core]\nexcludesFile = ~/mine\n';
        writeFiles(home, {
          '.config/git/ignore': rules[0],
          mine: rules[1],
          '.gitconfig': { default: '', configured: setting, included: '[include]\npath = more\n' }[global],
          more: setting,
          [`${{ plain: 'top/.git', worktree: 'main/.git', separate: 'store' }[shape]}/info/exclude`]:
            rules[2],
          'top/.gitignore': rules[3],
          'top/p/.gitignore': rules[4],
        });
        const names = paths
          .map(([folders, file]) => [...folders, file].join('/'))
          .filter(
            (name) =>
              name !== 'a' && !paths.some(([folders]) => `${folders.join('/')}/`.startsWith(`${name}/`)),
          );
        writeFiles(folder, {
          ...Object.fromEntries(names.map((name) => [name, ''])),
          'a/.gitignore': rules[5],
        });
        if (isNested) {
          run(folder, ...init, 'a');
          writeFiles(folder, { 'a/.git/info/exclude': rules[6] });
        }
        // A folder that is ignored as a whole is synced against git's word.
        if (git(folder, ['check-ignore', '--no-index', 'anything'], undefined, home) !== '') return;
        for (const name of new Set(forced.map((index) => names[index % names.length]))) {
          const isInner = isNested && name.startsWith('a/');
          run(isInner ? path.join(folder, 'a') : folder, 'add', '-f', isInner ? name.slice(2) : name);
        }

        const listedIn = (at) =>
          run(path.join(folder, at), 'ls-files', '-z', '--cached', '--others', '--exclude-standard')
            .split('\0')
            .filter(Boolean)
            .flatMap((name) => (name.endsWith('/') ? listedIn(at + name) : at + name));
        const root = temporaryFolder();
        const rig = await rigAt(folder, {
          files: { ...createDiskFiles(root), flush: async () => {} },
          run: undefined,
        });
        await rig.sync.settle();
        await rig.sync.disconnect();
        // With core.ignoreCase, git also leaves out what differs only in case from something tracked.
        const tracked = [folder, path.join(folder, 'a')].flatMap((at) =>
          run(at, 'ls-files', '-z').split('\0'),
        );
        const isTwin = (name) =>
          ignoreCase &&
          tracked.some((one) => one && name.toLowerCase().endsWith(one.toLowerCase()) && !name.endsWith(one));
        const expected = listedIn('').filter((name) => !isTwin(name));
        expect(
          Object.keys(readFiles(root))
            .filter((name) => !isTwin(name))
            .sort(),
        ).toEqual(expected.sort());
        totals.compared++;
        totals.ignored += names.filter((name) => !existsSync(path.join(root, name))).length;
      },
    ),
    { numRuns: Number(process.env.SANDPIPER_SYNC_RUNS ?? scaled(40, 80)), seed: 1, endOnFailure: true },
  );
  expect(totals.compared).toBeGreaterThan(20);
  expect(totals.ignored).toBeGreaterThan(100);
});
