import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { canHold } from '../../../extension/files/names';
import { describeFiles, noise, outcomes, scanned, texts, write } from '../../support/files-suite';
import { watching } from '../../support/files-suite/watching';
import { temporaryFolder } from '../../support/folders';

describeFiles('a folder of this computer', () => {
  const cwd = temporaryFolder();
  return {
    files: createDiskFiles(cwd),
    run: async (script) => (await promisify(execFile)('sh', ['-c', script], { cwd })).stdout,
  };
});

test('the root may be a link, and is never removed', async () => {
  const folder = temporaryFolder({ 'real/file': 'a' });
  symlinkSync('real', `${folder}/root`);
  const files = createDiskFiles(`${folder}/root`);
  expect(await outcomes(files, { op: 'rmdir', path: '', recursive: true }, write('b', 'b'))).toEqual([
    'bad-name',
    'ok',
  ]);
  await files.flush();
  expect(await texts(files, ['file', 'b'])).toEqual(['a', 'b']);
  expect(await files.stat([''])).toMatchObject([{ kind: 'folder' }]);
});

test('a root keeps its identity through changes inside it, and loses it when it is made again', async () => {
  const root = `${temporaryFolder({ 'root/file': 'a' })}/root`;
  const identity = async () => (await createDiskFiles(root).stat(['']))[0].identity;
  const first = await identity();
  expect(first).toBeTypeOf('string');
  await promisify(execFile)('sh', ['-c', 'sleep 0.02; mv file other; chmod 700 .'], { cwd: root });
  expect(await identity()).toBe(first);
  await promisify(execFile)('sh', ['-c', 'rm -r "$0"; mkdir "$0"', root]);
  expect(await identity()).not.toBe(first);
});

test('a missing root is absent, not empty, and can be made again', async () => {
  const files = createDiskFiles(`${temporaryFolder()}/root`);
  expect(await scanned(files, [''])).toEqual({ '': 'absent' });
  expect(await outcomes(files, write('a', 'a'), { op: 'mkdir', path: '' }, write('a', 'a'))).toEqual([
    'absent',
    'ok',
    'ok',
  ]);
});

test('its own writes are not racy, so they need not be read back', async () => {
  const answers = await createDiskFiles(temporaryFolder()).apply([write('a', 'a'), write('b', 'b')]);
  expect(answers.map(({ entry }) => entry.racy)).toContain(false);
});

test('leaves no descriptor open, however a read ends', async () => {
  const files = createDiskFiles(temporaryFolder({ big: noise(600_000), small: 'a' }));
  const before = readdirSync('/dev/fd').length;
  for await (const answer of files.read(['big', 'small', 'big', 'big'])) if (answer.entry.size === 1) break;
  for await (const answer of files.read(['big'])) if (answer.entry) break;
  expect(readdirSync('/dev/fd')).toHaveLength(before);
});

test('a flood in one watch is an overflow for all, since they share a queue', async () => {
  const [flooded, quiet] = [temporaryFolder(), temporaryFolder()];
  const first = await watching(createDiskFiles(flooded), ['']);
  const second = await watching(createDiskFiles(quiet), ['']);
  const limit = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  for (let index = 0; index <= limit; index++) writeFileSync(`${flooded}/${index % 2}`, 'x', { flag: 'a' });
  writeFileSync(`${quiet}/dropped`, '');
  await first.expectSeen('<overflow>');
  await second.expectSeen('<overflow>');
  writeFileSync(`${quiet}/later`, '');
  await second.expectSeen('later');
});

test('a watch is lost when its root is replaced', async () => {
  const folder = temporaryFolder({ 'root/file': '' });
  const { expectSeen } = await watching(createDiskFiles(`${folder}/root`), ['']);
  renameSync(`${folder}/root`, `${folder}/old`);
  mkdirSync(`${folder}/root`);
  await expectSeen('<lost>');
});

test('knows the names that only Windows cannot hold', () => {
  const bad = [
    'a:b',
    'a\\..\\b',
    'why?',
    'dot.',
    'space /x',
    'NUL',
    'src/aux.c',
    'com1/x',
    'Con .txt',
    'a\nb',
  ];
  const good = ['', 'console', 'a.nul', 'com10', '.git', ' a', '🐦'];
  expect([...bad, ...good].filter((path) => canHold(path, 'windows'))).toEqual(good);
  expect([...bad, '/etc', '..', '\ud800'].filter((path) => canHold(path, 'posix'))).toEqual(bad);
});
