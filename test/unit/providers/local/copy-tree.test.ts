import { linkSync, readFileSync, statSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { copyTree } from '../../../../extension/providers/local/copy-tree';
import { temporaryFolder } from '../../../support/folders';

it('copies a file that has several names once, and joins no other file to it', async () => {
  const source = temporaryFolder({ 'cache/one': 'first', 'tool/two': 'other' });
  const names = ['cache/one', 'cache/same-folder', 'tool/other-folder', 'top'];
  for (const name of names.slice(1)) linkSync(path.join(source, 'cache/one'), path.join(source, name));
  linkSync(path.join(source, 'tool/two'), path.join(temporaryFolder(), 'outside'));
  for (const name of ['cache/one', 'tool/two']) utimesSync(path.join(source, name), 1e9, 1e9);

  const target = path.join(temporaryFolder(), 'copy');
  expect(await copyTree(source, target, { signal: new AbortController().signal })).toBe(0);
  const describe = (name) => {
    const { nlink, mtimeMs } = statSync(path.join(target, name));
    return [readFileSync(path.join(target, name), 'utf8'), nlink, mtimeMs];
  };
  expect(names.map(describe)).toEqual(names.map(() => ['first', 4, 1e12]));
  expect(describe('tool/two')).toEqual(['other', 1, 1e12]);
});
