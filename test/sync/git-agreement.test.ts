import { spawnSync } from 'node:child_process';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFiles, temporaryFolder } from '../support/folders';
import { createRig } from '../support/sync-scenarios/rig';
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

function git(folder: string, args: string[], input?: string) {
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: '1' };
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
