import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { onTestFinished, test } from 'vitest';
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
