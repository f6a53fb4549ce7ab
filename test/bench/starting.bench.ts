import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { test } from 'vitest';
import { DIST, Sandpiper } from '../support/cli';
import { interleaved, record, ROUNDS, timed } from './measure';

test('boot to a prompt', async () => {
  const sandpiper = Sandpiper.forTest();
  const client = await sandpiper.connect();
  const boot = async () => {
    const milliseconds = await timed(async () => {
      await client.call.boot({ name: 'vm' });
      const terminal = await client.attachTerminal((await client.call.createTerminal('vm')).id);
      for await (const { data } of terminal.events) if (data && Buffer.from(data).includes('633;B')) return;
    });
    await client.call.destroy('vm', { force: true });
    return milliseconds;
  };
  await boot();
  const samples = await interleaved(ROUNDS, {
    cold() {
      const names = readdirSync(sandpiper.home, { recursive: true });
      for (const name of names.filter((one) => one.includes('snapshot-')))
        rmSync(path.join(sandpiper.home, name));
      return boot();
    },
    restored: boot,
  });
  record({
    work: 'Boot to a prompt, `v86` from its snapshot',
    samples: samples.restored,
    peer: { name: 'a cold boot', samples: samples.cold },
    atMost: 0.25,
  });
});

test('exec', async () => {
  const sandpiper = Sandpiper.forTest();
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']);
  // Loading extra certificates would double the start of both, and so flatter the ratio.
  const env = { ...process.env, SANDPIPER_HOME: sandpiper.home, NODE_EXTRA_CA_CERTS: '' };
  const node =
    (...args) =>
    () =>
      timed(() => execFileSync(process.execPath, args, { env, stdio: 'ignore' }));
  const samples = await interleaved(21, {
    ours: node(path.join(DIST, 'cli.js'), 'exec', 'box', '--', 'true'),
    node: node('-e', '0'),
  });
  record({
    work: '`sandpiper exec NAME -- true`, `local`',
    samples: samples.ours,
    peer: { name: '`node -e 0`', samples: samples.node },
    atMost: 2.5,
  });
});
