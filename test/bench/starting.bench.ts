import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { test } from 'vitest';
import { DIST, Sandpiper } from '../support/cli';
import { interleaved, record, ROUNDS, timed } from './measure';
import { makeTree } from './trees';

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

/** Loading extra certificates would double each start of Node, and so flatter a ratio. */
function node({ home }: Sandpiper, ...args: string[]) {
  const env = { ...process.env, SANDPIPER_HOME: home, NODE_EXTRA_CA_CERTS: '' };
  return () => timed(() => execFileSync(process.execPath, args, { env, stdio: 'ignore' }));
}

function execTrue(sandpiper: Sandpiper, name: string) {
  return node(sandpiper, path.join(DIST, 'cli.js'), 'exec', name, '--', 'true');
}

test('exec', async () => {
  const sandpiper = Sandpiper.forTest();
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']);
  const samples = await interleaved(21, {
    ours: execTrue(sandpiper, 'box'),
    node: node(sandpiper, '-e', '0'),
  });
  record({
    work: '`sandpiper exec NAME -- true`, `local`',
    samples: samples.ours,
    peer: { name: '`node -e 0`', samples: samples.node },
    atMost: 2,
  });
});

test('a command beside many files', async () => {
  const sandpiper = Sandpiper.forTest();
  const client = await sandpiper.connect();
  for (const [name, files] of Object.entries({ one: 1, many: 100_000 }))
    await client.call.boot({ name, provider: 'local', sync: { folder: makeTree(files) } });
  const samples = await interleaved(11, {
    many: execTrue(sandpiper, 'many'),
    one: execTrue(sandpiper, 'one'),
  });
  record({
    work: '`exec` with 100,000 files synced',
    samples: samples.many,
    peer: { name: 'with one', samples: samples.one },
    atMost: 1.5,
  });
});
