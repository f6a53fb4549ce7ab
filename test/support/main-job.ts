import { statSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { readFiles, temporaryFolder, writeFiles } from './folders';

const name = 'box';
const POSIX = {
  read: ['cat', 'edited.txt'],
  write: ['sh', '-c', 'mkdir made && cp first.txt made/copy.txt'],
};
export const WINDOWS = {
  read: ['cmd', '/c', 'type', 'edited.txt'],
  write: ['cmd', '/c', 'mkdir made && copy first.txt made\\copy.txt'],
};

/** Boot, exec, sync both ways and destroy, as a `user` from `ordinaryUser`. */
export async function doMainJob(user, sandpiper, flags, { commands = POSIX, isolated = true } = {}) {
  const folder = temporaryFolder({ 'first.txt': 'first' });
  user.own(folder, sandpiper.home);
  await sandpiper.ok(['boot', '--name', name, '--sync', folder, ...flags]);
  expect(await sandpiper.json(['ls'])).toMatchObject([{ name, state: 'running', isolated }]);

  writeFiles(folder, { 'edited.txt': 'edited' });
  const exec = (argv) => sandpiper.run(['exec', name, '--', ...argv]);
  await expect.poll(() => exec(commands.read)).toMatchObject({ code: 0, stdout: 'edited' });
  expect(await exec(commands.write)).toMatchObject({ code: 0 });
  const all = { 'first.txt': 'first', 'edited.txt': 'edited', 'made/copy.txt': 'first' };
  await expect.poll(() => readFiles(folder)).toEqual(all);
  if (user.uid !== undefined) {
    expect(user.uid).not.toBe(0);
    expect(statSync(path.join(folder, 'made/copy.txt')).uid).toBe(user.uid);
  }

  await sandpiper.ok(['destroy', name, '--yes']);
  expect(await sandpiper.json(['ls'])).toEqual([]);
  expect(readFiles(folder)).toEqual(all);
  expect(readFiles(path.join(sandpiper.home, 'sandboxes'))).toEqual({});
}
