import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { trashDirectoryOf } from '../../extension/sync/trash/shared-folder';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';

const sandpiper = new Sandpiper();
afterAll(() => sandpiper.dispose());

const LOCAL = ['--provider', 'local'];
const BYSTANDERS = Object.fromEntries([...'uvwxyz'].map((name) => [name, name]));

function runIn(cwd, name, script) {
  return sandpiper.run(['run', ...LOCAL, '--name', name, '--', 'sh', '-c', script], { cwd });
}

/** The arguments of the last command that a message suggests. */
function advice(text: string) {
  return [...text.matchAll(/: sandpiper (?!report)(.+)/g)].at(-1)[1].split(' ');
}

test('run names the files that it replaced, and its advice brings them all back, and can be taken back', async () => {
  const files = { 'lib.js': 'mine', 'notes.md': 'mine', ...BYSTANDERS };
  const cwd = temporaryFolder(files);
  const { code, stderr } = await runIn(cwd, 'once', 'printf theirs > lib.js; rm notes.md; printf 1 > new');
  expect(code).toBe(0);
  expect(stderr).toContain('To bring back your lib.js and notes.md: ');

  const restored = await sandpiper.run(advice(stderr));
  expect(readFiles(cwd)).toEqual({ ...files, new: '1' });
  await sandpiper.ok(advice(restored.stderr));
  expect(readFiles(cwd)).toEqual({ 'lib.js': 'theirs', new: '1', ...BYSTANDERS });
});

test('the history outlives sandbox and service, and is found by folder and by name', async () => {
  const cwd = temporaryFolder({ 'src/a': 'mine' });
  await runIn(cwd, 'gone', 'printf theirs > src/a');
  await runIn(temporaryFolder({ b: 'mine' }), 'elsewhere', 'printf theirs > b');
  await sandpiper.ok(['service', 'stop']);

  const byName = await sandpiper.json(['history', 'gone']);
  expect(byName).toMatchObject([{ path: 'src/a', action: 'overwritten', author: 'user', sandbox: 'gone' }]);
  const table = await sandpiper.ok(['history'], { cwd: path.join(cwd, 'src') });
  expect(table.split('\n')[1]).toMatch(
    new RegExp(`^${byName[0].id} .* src/a +your version, overwritten by gone$`),
  );

  await sandpiper.ok(['boot', ...LOCAL, '--name', 'next', '--sync', cwd]);
  expect(await sandpiper.ok(['undo', 'next'])).toContain('nothing to undo');
  await sandpiper.ok(['undo', 'gone']);
  expect(await sandpiper.sh('next', 'cat src/a')).toBe('mine');
  await sandpiper.ok(['destroy', 'next', '--yes']);
  expect(await sandpiper.run(['undo', 'never'])).toMatchObject({ code: 1 });
});

test('undo replaces a newer edit only with --force', async () => {
  const cwd = temporaryFolder({ a: 'mine' });
  await runIn(cwd, 'edited', 'printf theirs > a');
  writeFiles(cwd, { a: 'newer' });
  expect(await sandpiper.run(['undo', 'edited'])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('--force'),
  });
  expect(readFiles(cwd)).toEqual({ a: 'newer' });
  const forced = await sandpiper.run(['undo', 'edited', '--force']);
  expect(readFiles(cwd)).toEqual({ a: 'mine' });
  await sandpiper.ok(advice(forced.stderr));
  expect(readFiles(cwd)).toEqual({ a: 'newer' });
});

test("exec tells of a deletion of the user's file, and of no move or file of the sandbox's own", async () => {
  const folder = temporaryFolder({
    precious: 'mine',
    moving: 'along',
    'old/__init__.py': '',
    blank: '',
    ...BYSTANDERS,
  });
  await sandpiper.ok(['boot', ...LOCAL, '--name', 'box', '--sync', folder]);
  const exec = (script) => sandpiper.run(['exec', 'box', '--', 'sh', '-c', script]);
  await exec('printf 1 > own');
  expect((await exec('rm own; mv moving moved; mv old new')).stderr).not.toContain('deleted');
  expect((await exec('rm blank')).stderr).toContain('box deleted blank from your folder');
  const { stderr } = await exec('rm precious');
  expect(stderr).toContain('box deleted precious from your folder');
  await sandpiper.ok(advice(stderr));
  expect(readFiles(folder).precious).toBe('mine');
  await sandpiper.ok(['destroy', 'box', '--yes']);
});

test('a damaged record is reported, even if it was the only one of a sandbox that is gone', async () => {
  const cwd = temporaryFolder({ a: 'mine' });
  await runIn(cwd, 'hurt', 'printf theirs > a');
  await sandpiper.ok(['service', 'stop']);
  const trash = trashDirectoryOf(cwd, path.join(sandpiper.home, 'trash'));
  const batch = path.join(trash, readdirSync(trash)[0]);
  writeFileSync(path.join(batch, 'record.json'), '{');
  for (const args of [['history'], ['undo', 'hurt']]) {
    expect((await sandpiper.run(args, { cwd })).stderr).toMatch(new RegExp(`is damaged.* ${batch}`));
  }
  expect(readFileSync(path.join(batch, '0-a'), 'utf8')).toBe('mine');
});

test('restoring into a folder that is gone says so, and works once it is made anew', async () => {
  const cwd = temporaryFolder({ a: 'mine' });
  await runIn(cwd, 'homeless', 'printf theirs > a');
  rmSync(cwd, { recursive: true });
  expect((await sandpiper.run(['undo', 'homeless'])).stderr).toContain(`${cwd} is missing`);
  mkdirSync(cwd);
  await sandpiper.ok(['undo', 'homeless']);
  expect(readFiles(cwd)).toEqual({ a: 'mine' });
});
