import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Sandbox } from 'e2b';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { serverForTest } from '../support/e2b/fixture';
import { temporaryFolder } from '../support/folders';
import { interleaved, memoryMB, record, ROUNDS, timed } from './measure';
import { firstSync, flushDisks, makeTree, rsync, unison } from './trees';

const FILES = 10_000;
const LOCAL = { provider: 'local' };

test('first sync on local', async () => {
  const tree = makeTree(FILES);
  const client = await Sandpiper.forTest().connect();
  const unchanged = { ours: [], unison: [] };
  const first = await interleaved(ROUNDS, {
    ours: () =>
      firstSync(client, tree, FILES, LOCAL, async (name) => {
        for (let pass = 0; pass < 5; pass++) unchanged.ours.push(await timed(() => client.call.sync(name)));
      }),
    rsync: () => (flushDisks(), rsync(tree, temporaryFolder())),
    async unison() {
      const [copy, archives] = [temporaryFolder(), temporaryFolder()];
      flushDisks();
      const milliseconds = await unison(tree, copy, archives);
      for (let pass = 0; pass < 5; pass++) unchanged.unison.push(await unison(tree, copy, archives));
      return milliseconds;
    },
    base64: () => firstSync(client, tree, FILES, { ...LOCAL, transport: 'base64' }),
  });
  record({
    work: 'First sync, `local`',
    samples: first.ours,
    peer: { name: 'Unison', samples: first.unison },
    atMost: 0.75,
  });
  record({
    work: 'The same',
    samples: first.ours,
    peer: { name: 'rsync', samples: first.rsync },
    atMost: 1.5,
  });
  record({
    work: 'A full pass with nothing changed',
    samples: unchanged.ours,
    peer: { name: 'Unison', samples: unchanged.unison },
    atMost: 1,
  });
  record({
    work: 'First sync, base64 on `local`',
    samples: first.base64,
    peer: { name: 'native', samples: first.ours },
    atMost: 3,
  });
});

test('first sync on v86', async () => {
  const tree = makeTree(FILES);
  const sandpiper = Sandpiper.forTest();
  const client = await sandpiper.connect();
  const reading = { first: [], again: [] };
  async function boot(folder: string, files: number) {
    flushDisks();
    const milliseconds = await timed(async () => {
      const { sync } = await client.call.boot({
        provider: 'v86',
        name: 'vm',
        sync: { folder, watch: false },
      });
      expect(sync.failed).toEqual([]);
      expect(sync.toSandbox).toBeGreaterThanOrEqual(files);
    });
    for (const samples of files > 0 ? [reading.first, reading.again] : [])
      samples.push(await timed(() => sandpiper.sh('vm', '! grep -rq "not in any file" .')));
    await client.call.destroy('vm', { force: true });
    return milliseconds;
  }
  await boot(temporaryFolder(), 0);
  const first = await interleaved(ROUNDS, {
    full: () => boot(tree, FILES),
    empty: () => boot(temporaryFolder(), 0),
    running: () => firstSync(client, tree, FILES, { provider: 'v86' }),
    unison: () => (flushDisks(), unison(tree, temporaryFolder(), temporaryFolder())),
  });
  const peer = { name: 'Unison', samples: first.unison };
  record({
    work: 'A boot of `v86`, until its first sync has ended',
    samples: first.full,
    peer: { name: 'on an empty folder', samples: first.empty },
  });
  const added = first.full.map((milliseconds, round) => milliseconds - first.empty[round]);
  record({ work: 'First sync, `v86`: the difference of those two', samples: added, peer, atMost: 2 });
  record({
    work: 'The first `grep` through all of them after that boot',
    samples: reading.first,
    peer: { name: 'the second', samples: reading.again },
  });
  record({ work: 'The same files, into a machine that runs already', samples: first.running, peer });
});

test('first sync on the E2B stand-in', async () => {
  const tree = makeTree(2000);
  const { environment } = await serverForTest({ latencyMs: 50 });
  const client = await Sandpiper.forTest(environment).connect();
  const loopback = {
    apiKey: environment.E2B_API_KEY,
    apiUrl: environment.E2B_API_URL,
    sandboxUrl: environment.E2B_SANDBOX_URL,
    debug: false,
  };
  Object.assign(process.env, environment);
  const first = await interleaved(ROUNDS, {
    ours: () => firstSync(client, tree, 2000, { provider: 'e2b' }),
    async sdk() {
      const sandbox = await Sandbox.create(loopback);
      const names = readdirSync(tree, { recursive: true }).filter((name) => name.endsWith('.txt'));
      const write = (name) =>
        sandbox.files.write(`copy/${name}`, readFileSync(path.join(tree, name), 'utf8'));
      return timed(() => pLimit(8).map(names, write)).finally(() => sandbox.kill());
    },
  });
  const peer = { name: 'one SDK write per file, 8 at a time', samples: first.sdk };
  record({
    work: 'First sync of 2,000 files, E2B stand-in at 50 ms',
    samples: first.ours,
    peer,
    atMost: 0.1,
  });
});

test.each(['auto', 'base64'])('one large file, transport %s', async (transport) => {
  const folder = temporaryFolder();
  const sandpiper = Sandpiper.forTest();
  const client = await sandpiper.connect();
  const { name } = await client.call.boot({ ...LOCAL, transport, sync: { folder, watch: false } });
  execFileSync('sh', ['-c', 'head -c 1G /dev/zero | tr "\\0" x > large'], { cwd: folder });
  const before = memoryMB(sandpiper.servicePid, 'VmRSS');
  expect(await client.call.sync(name)).toMatchObject({ toSandbox: 1 });
  await sandpiper.sh(name, 'echo more >> large');
  expect(await client.call.sync(name)).toMatchObject({ toLocal: 1 });
  const work = `The service's growth for a 1 GB file, in and back, ${transport === 'auto' ? 'native' : transport}`;
  record({ work, unit: 'MB', samples: [memoryMB(sandpiper.servicePid, 'VmHWM') - before], atMost: 100 });
});
