// A new machine's disk is written on this computer, with the user's folder in it.
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { crowded, expectSound, link, mkdir, write } from '../support/new-disk';
import { scaled } from '../support/thorough';
import { sh, V86Bench } from '../support/v86';

const comparable = (entry) => ({ ...entry, private: entry.private === true, identity: undefined });

test('Linux finds every name with the stamp that it was promised, and works on in a sound file system', async () => {
  const bench = new V86Bench().warmed();
  onTestFinished(() => bench.dispose());
  const changes = [
    write('empty', ''),
    write('dated', 'text', { mtimeMs: 1_500_000_000_000 }),
    write('program', '#!/bin/sh\necho ran', { executable: true }),
    mkdir('private', { private: true }),
    write('private/key', 'key', { private: true }),
    link('short', 'dated'),
    link('long', `${'./'.repeat(40)}dated`),
    ...crowded('many', 600),
    ...crowded('long-names', scaled(100, 8000), 254),
  ];
  const ref = bench.newRef({ diskGB: 1 });
  const paths = changes.map((change) => change.path);
  let promised;
  async function prefill(files) {
    await files.apply(changes);
    promised = await files.stat(paths);
  }
  await bench.provider.create(ref, { ...bench.operation(), prefill });
  const sandbox = await bench.provider.connect(ref, bench.operation());
  const found = await sandbox.files.stat(paths);
  expect(found.map(comparable)).toEqual(promised.map(comparable));

  const look = './program; cat short long; echo; stat -c %a . dated program private private/key | xargs';
  expect(await sh(sandbox, look)).toBe('ran\ntexttext\n755 644 755 700 600\n');
  const work = `touch many/new{1..300}; rm many/é1*; mv many/é2 long-names; truncate -s 6 dated; mkdir private/sub
    head -c 1M /dev/zero >> program; rm long; cat dated; ls many | wc -l`;
  expect(await sh(sandbox, work)).toBe('text\0\x00788\n');
  await bench.provider.stop(ref);
  expectSound(path.join(ref.folder, 'disk.img'));
});

test('a boot counts what went in beforehand, reads none of it again, and syncs on both ways', async () => {
  const folder = temporaryFolder({ '.gitignore': 'out\n', '.env': 'KEY=1', out: '', 'src/main.c': 'old' });
  const large = Buffer.alloc(20 * 2 ** 20, 'large');
  writeFileSync(path.join(folder, 'large'), large);
  mkdirSync(path.join(folder, 'empty'));
  symlinkSync('src/main.c', path.join(folder, 'link'));
  chmodSync(path.join(folder, 'large'), 0o600);
  utimesSync(path.join(folder, 'src/main.c'), 1_500_000_000, 1_500_000_000);
  const sandpiper = Sandpiper.forTest().warmed();
  const { call } = await sandpiper.connect();
  const { name, sync } = await call.boot({ provider: 'v86', sync: { folder, watch: false } });
  expect(sync).toMatchObject({ toSandbox: 6, toLocal: 0, pending: [], failed: [] });

  const sectors = await sandpiper.sh(name, "awk '{ print $3 + $7 }' /sys/block/sdb/stat");
  expect(Number(sectors) * 512).toBeLessThan(large.length / 2);
  expect(await sandpiper.sh(name, 'ls -A | xargs; stat -c %a large; stat -Lc %Y link')).toBe(
    '.gitignore empty large link src\n600\n1500000000\n',
  );
  await sandpiper.sh(name, 'echo new > src/main.c');
  writeFileSync(path.join(folder, '.gitignore'), 'out\nmore\n');
  await call.sync(name);
  expect(readFileSync(path.join(folder, 'link'), 'utf8')).toBe('new\n');
  expect(await sandpiper.sh(name, 'cat .gitignore')).toBe('out\nmore\n');
  expect(await call.sync(name)).toMatchObject({ toSandbox: 0, toLocal: 0, pending: [] });
});

test('a cancel while the folder is copied leaves nothing, and starts no machine for a command that waited', async () => {
  const folder = temporaryFolder({ large: '' });
  truncateSync(path.join(folder, 'large'), 2 ** 30);
  const sandpiper = Sandpiper.forTest().warmed();
  const { call } = await sandpiper.connect();
  const booting = sandpiper.start(['boot', '--provider', 'v86', '--name', 'vm', '--sync', folder]);
  await expect.poll(async () => (await call.state()).sandboxes[0]?.sync.status.phase).toBe('syncing');
  const waiting = call.sync('vm').catch((error) => error.message);
  await call.state();
  booting.child.kill('SIGINT');
  expect(await booting.result).toMatchObject({ code: 130 });
  expect(await waiting).toBe('vm did not boot.');
  expect([await sandpiper.json(['ls']), readdirSync(folder)]).toEqual([[], ['large']]);
});
