import { setTimeout as delay } from 'node:timers/promises';
import { test } from 'vitest';
import { assembleImage } from '../../guest/recipe/image.mjs';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { cpuTicks, interleaved, record, ROUNDS, timed } from './measure';
import { firstSync, makeTree } from './trees';

const FILES = 10_000;
const IDLE_SECONDS = 20;

test('the two kernels', async () => {
  const [tree, image] = [makeTree(FILES), temporaryFolder()];
  await assembleImage(image, 'stock');
  // A service each, since one keeps the snapshots of its latest image alone.
  const start = async (options) => {
    const sandpiper = Sandpiper.forTest();
    const client = await sandpiper.connect();
    const request = { provider: 'v86', options };
    const booted = async (measure) => {
      const boot = await timed(() => client.call.boot({ ...request, name: 'vm' }));
      const result = await measure(boot);
      await client.call.destroy('vm', { force: true });
      return result;
    };
    await booted(() => {});
    return { client, request, booted, pid: sandpiper.servicePid };
  };
  const [stock, compiled] = [await start({ image }), await start({})];

  const compare = async (work, unit, measure) => {
    const samples = await interleaved(ROUNDS, {
      stock: () => measure(stock),
      compiled: () => measure(compiled),
    });
    record({
      work: `${work}, Debian's kernel`,
      unit,
      samples: samples.stock,
      peer: { name: 'compiled', samples: samples.compiled },
    });
  };
  await compare('Boot from the snapshot', 'ms', ({ booted }) => booted((boot) => boot));
  await compare('10,000 files into a running machine', 'ms', ({ client, request }) =>
    firstSync(client, tree, FILES, request),
  );
  await compare('Idle', '% of a core', ({ booted, pid }) =>
    booted(async () => {
      await delay(10_000);
      const before = cpuTicks(pid);
      await delay(IDLE_SECONDS * 1000);
      return (cpuTicks(pid) - before) / IDLE_SECONDS;
    }),
  );
});
