import { execFile, execFileSync } from 'node:child_process';
import { cpSync, renameSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder, writeFiles } from '../support/folders';
import { IMAGE, startPodman } from '../support/podman';
import { startSshd } from '../support/sshd';
import { interleaved, record, ROUNDS, timed } from './measure';
import { firstSync, flushDisks, makeTree } from './trees';

const FILES = 10_000;

test('first sync into a container', async () => {
  const tree = makeTree(FILES);
  const podman = await startPodman();
  onTestFinished(podman.dispose);
  const client = await Sandpiper.forTest(podman.environment).connect();
  const options = { image: IMAGE, engine: 'podman' };
  const first = await interleaved(ROUNDS, {
    ours: () => firstSync(client, tree, FILES, { provider: 'container', options }),
    async copy() {
      const id = await podman.run('run', '--detach', '--network=none', IMAGE, 'sleep', '600');
      flushDisks();
      const milliseconds = await timed(() => podman.run('cp', tree, `${id}:/workspace`));
      await podman.run('rm', '--force', '--time=0', id);
      return milliseconds;
    },
  });
  const peer = { name: '`podman cp`', samples: first.copy };
  record({ work: 'First sync, `container`', samples: first.ours, peer, atMost: 1.5 });
});

test('first sync into an SSH host', async () => {
  const tree = makeTree(FILES);
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  const client = await Sandpiper.forTest(sshd.environment).connect();
  const env = { ...process.env, ...sshd.environment };
  // rsync cannot bear a start-up file that prints.
  writeFiles(sshd.home, { '.bashrc': '' });
  const first = await interleaved(ROUNDS, {
    ours: () => firstSync(client, tree, FILES, { provider: 'ssh', options: { host: 'direct' } }),
    rsync() {
      const args = ['-a', '--delete', `${tree}/`, `direct:${temporaryFolder()}`];
      flushDisks();
      return timed(() => promisify(execFile)('rsync', args, { env }));
    },
  });
  const peer = { name: 'rsync, with its login', samples: first.rsync };
  record({ work: 'First sync, `ssh` on loopback', samples: first.ours, peer, atMost: 1.5 });
});

/** One folder that is kept on an SSH host, by Sandpiper and by rsync. Each run gives its time and its traffic. */
async function mirrored(folder: string) {
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  writeFiles(sshd.home, { '.bashrc': '' });
  const client = await Sandpiper.forTest(sshd.environment).connect();
  const sync = { folder, watch: false };
  const { name } = await client.call.boot({ provider: 'ssh', options: { host: 'direct' }, sync });
  const args = ['-a', '--delete', `${folder}/`, `direct:${temporaryFolder()}`];
  const measured = (work: () => Promise<unknown>) => async () => {
    flushDisks();
    const before = sshd.bytes;
    return { ms: await timed(work), MB: (sshd.bytes - before) / 1e6 };
  };
  const sides = {
    ours: measured(async () => expect((await client.call.sync(name)).failed).toEqual([])),
    rsync: measured(() =>
      promisify(execFile)('rsync', args, { env: { ...process.env, ...sshd.environment } }),
    ),
  };
  await sides.ours();
  await sides.rsync();
  return async (work: string, change: (round: number) => void, atMost?: number) => {
    const runs = { ours: [], rsync: [] };
    for (let round = 0; round < ROUNDS; round++) {
      change(round);
      for (const side of ['ours', 'rsync']) runs[side].push(await sides[side]());
    }
    for (const [unit, words] of [
      ['MB', `${work}: traffic`],
      ['ms', 'The same: time'],
    ]) {
      const [samples, theirs] = [runs.ours, runs.rsync].map((all) => all.map((run) => run[unit]));
      record({ work: words, unit, samples, peer: { name: 'rsync', samples: theirs }, atMost });
    }
  };
}

test('a renamed folder on an SSH host', async () => {
  const root = temporaryFolder();
  cpSync(makeTree(FILES), path.join(root, '0'), { recursive: true });
  const compare = await mirrored(root);
  await compare('Renaming a folder of 10,000 files, `ssh`', (round) =>
    renameSync(path.join(root, `${round}`), path.join(root, `${round + 1}`)),
  );
});

test('a small change to a large file on an SSH host', async () => {
  const cwd = temporaryFolder();
  const sh = (script: string) => void execFileSync('sh', ['-c', script], { cwd, stdio: 'ignore' });
  sh('head -c 1G /dev/urandom > large');
  const compare = await mirrored(cwd);
  const change = (round: number) =>
    sh(`dd if=/dev/urandom of=large bs=1000 count=1000 seek=${300_001 + 2000 * round} conv=notrunc`);
  await compare('1 MB changed in a 1 GB file, `ssh`', change, 1.5);
});
