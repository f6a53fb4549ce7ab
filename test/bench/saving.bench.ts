import { appendFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { descendantsOf } from '../support/faults/bench';
import { temporaryFolder } from '../support/folders';
import { cpuTicks, interleaved, memoryMB, record, timed, until } from './measure';
import { firstSync, flushDisks, makeTree, rsync } from './trees';

const SAVES = 11;
/** People do not save faster, and a save should not be timed against the tail of the last. */
const BETWEEN_SAVES_MS = 150;
const FILE = 'group3/folder7/file5.txt';
const KINDS = {
  toInPlace: 'to the sandbox, in place',
  toRename: 'to the sandbox, by rename',
  fromInPlace: 'from the sandbox, in place',
  fromRename: 'from the sandbox, by rename',
};

function allTicks(pid: number) {
  return [pid, ...descendantsOf(pid).map((child) => child.pid)].reduce((sum, one) => sum + cpuTicks(one), 0);
}

/** Each save has a size of its own, by which the other side is seen to have it. */
async function saversFor(client, provider: string, folder: string) {
  const { name } = await client.call.boot({ provider, sync: { folder } });
  const shell = client.exec({ name, argv: ['sh'] }, { onOutput() {} });
  shell.result.catch(() => undefined);
  const local = path.join(folder, FILE);
  let size = 6000;
  const save = (write, seenSize) => async () => {
    await delay(BETWEEN_SAVES_MS);
    size++;
    return timed(async () => {
      await write();
      await until(async () => (await seenSize()) === size);
    });
  };
  const inSandbox = async () => (await client.call.stat(name, FILE)).size;
  const onDisk = () => statSync(local).size;
  const tell = (line) => shell.write(Buffer.from(`${line}\n`));
  flushDisks();
  await delay(3000);
  return {
    toInPlace: save(() => writeFileSync(local, 'x'.repeat(size)), inSandbox),
    toRename: save(
      () => (writeFileSync(`${local}~`, 'x'.repeat(size)), renameSync(`${local}~`, local)),
      inSandbox,
    ),
    fromInPlace: save(() => tell(`printf %${size}s x > ${FILE}`), onDisk),
    fromRename: save(() => tell(`printf %${size}s x > ${FILE}~; mv ${FILE}~ ${FILE}`), onDisk),
  };
}

test.each([
  ['local', 0.5],
  ['v86', 1],
])('save to visible on %s', async (provider, atMost) => {
  const [source, copy] = [makeTree(10_000), temporaryFolder()];
  await rsync(source, copy);
  const samples = await interleaved(SAVES, {
    ...(await saversFor(await Sandpiper.forTest().connect(), provider, makeTree(10_000))),
    rsync: () => (appendFileSync(path.join(source, FILE), 'x'), rsync(source, copy)),
  });
  for (const [kind, words] of Object.entries(KINDS)) {
    record({
      work: `A save ${words}, \`${provider}\``,
      samples: samples[kind],
      peer: { name: 'rsync', samples: samples.rsync },
      atMost,
    });
  }
});

test('100,000 files', async () => {
  const [small, large] = [makeTree(10_000), makeTree(100_000)];
  const [one, other] = [Sandpiper.forTest(), Sandpiper.forTest()];
  const clients = { small: await one.connect(), large: await other.connect() };
  const smallFirst = () => firstSync(clients.small, small, 10_000, { provider: 'local' });
  const times = [
    await smallFirst(),
    await firstSync(clients.large, large, 100_000, { provider: 'local' }),
    await smallFirst(),
  ];
  record({
    work: 'First sync of 100,000 files',
    samples: [times[1]],
    peer: { name: '10,000', samples: [times[0], times[2]] },
    atMost: 12,
  });
  record({
    work: "The service's peak memory for that",
    unit: 'MB',
    samples: [memoryMB(other.servicePid, 'VmHWM')],
    atMost: 400,
  });

  const savers = {
    small: await saversFor(clients.small, 'local', small),
    large: await saversFor(clients.large, 'local', large),
  };
  for (const kind of ['toInPlace', 'fromInPlace']) {
    const samples = await interleaved(SAVES, { small: savers.small[kind], large: savers.large[kind] });
    record({
      work: `A save ${KINDS[kind]}, at 100,000 files`,
      samples: samples.large,
      peer: { name: '10,000', samples: samples.small },
      atMost: 1.5,
    });
  }
});

test('a save in a large folder', async () => {
  const tree = temporaryFolder({ 'small/0': 'x', 'large/0': 'x' });
  for (let file = 1; file < 50_000; file++) writeFileSync(path.join(tree, `large/${file}`), 'x');
  const sandpiper = Sandpiper.forTest();
  const client = await sandpiper.connect();
  const { name } = await client.call.boot({ provider: 'local', sync: { folder: tree } });
  await client.call.sync(name);
  let size = 1;
  const saves = (file) => async () => {
    const before = allTicks(sandpiper.servicePid);
    for (let save = 0; save < SAVES; save++) {
      writeFileSync(path.join(tree, file), 'x'.repeat(++size));
      do await delay(BETWEEN_SAVES_MS);
      while ((await client.call.stat(name, file)).size !== size);
    }
    const milliseconds = ((allTicks(sandpiper.servicePid) - before) * 10) / SAVES;
    // Storing the agreed state costs the same for both, and must not fall into the other's turn.
    await client.call.sync(name);
    return milliseconds;
  };
  const samples = await interleaved(5, { large: saves('large/0'), small: saves('small/0') });
  record({
    work: 'CPU time of a save in a folder of 50,000 entries',
    samples: samples.large,
    peer: { name: 'in a small one', samples: samples.small },
    atMost: 2,
  });
});

test('idle', async () => {
  const sandpiper = Sandpiper.forTest();
  const window = await sandpiper.connect({ handlers: { openPage() {}, stateChanged() {} } });
  await window.call.boot({ provider: 'local', sync: { folder: makeTree(10_000) } });
  const ticks = () => allTicks(sandpiper.servicePid);
  await delay(25_000);
  const before = ticks();
  // The service has one short burst of work in its first minute, which a brief window would miss or magnify.
  const seconds = 100;
  await delay(seconds * 1000);
  record({
    work: 'Idle with one synced `local` sandbox',
    unit: '% of a core',
    samples: [(ticks() - before) / seconds],
    atMost: 1,
  });
});
