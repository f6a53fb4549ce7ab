import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { findProgram } from '../../../../extension/host/programs';
import { createContainerProvider } from '../../../../extension/providers/container/provider';
import { noise } from '../../../support/files-suite';
import { temporaryFolder } from '../../../support/folders';
import { planned } from '../../../support/planned';
import { IMAGE, startPodman } from '../../../support/podman';
import { run, screenOf, sh } from '../../../support/processes';
import { operation } from '../../../support/provider-context';

let podman;
beforeAll(async () => void (podman = await startPodman()));
afterAll(() => podman.dispose());

function setUp(options = {}, environment = () => podman.environment) {
  return planned(createContainerProvider, { image: IMAGE, engine: 'podman', ...options }, { environment });
}

describe('options', () => {
  it.each(['--privileged', '-v', 'a;b', '$(x)', '`x`', 'a b', 'a\nb', 'dir:/etc', 'dir:1/../etc', '/etc'])(
    'refuses the image %j',
    (image) => expect(() => setUp({ image })).toThrow(expect.objectContaining({ code: 'usage' })),
  );

  it.each(['node', 'node:22-slim', 'registry.test:5000/a/b_c:1.0', `a/b:1@sha256:${'0'.repeat(64)}`])(
    'takes the image %j',
    (image) => expect(setUp({ image }).ref.options.image).toBe(image),
  );

  it('has traits without an image, and asks for one on creating', async () => {
    const { provider, ref, create } = setUp({ image: '' });
    expect((await provider.traits(ref.options)).isolated).toBe(true);
    await expect(create()).rejects.toMatchObject({
      code: 'usage',
      message: expect.stringContaining('--image'),
    });
  });
});

describe('creating', () => {
  it('names both engines when neither answers, and then owes nothing', async () => {
    const { provider, ref, create } = setUp({ engine: 'auto' }, () => ({ PATH: '' }));
    await expect(create()).rejects.toThrow(/No container engine answers.*"docker".*"podman"/);
    expect(await provider.find(ref)).toEqual([]);
  });

  it('names an image that cannot be pulled', async () => {
    const registry = createServer((_request, response) => response.writeHead(404).end());
    await once(registry.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void registry.close());
    const image = `127.0.0.1:${registry.address().port}/missing:1`;
    const failure = { code: 'not-found', message: expect.stringContaining(`could not pull ${image}`) };
    await expect(setUp({ image }).create()).rejects.toMatchObject(failure);
  });

  it('takes the engine that answers, and gives few privileges, no mount, no network and no proxy', async () => {
    const environment = () => ({ ...podman.environment, ftp_proxy: 'http://me:password@127.0.0.1:1' });
    const { create, connect } = setUp({ engine: 'auto' }, environment);
    const [{ Mounts }] = JSON.parse(await podman.run('inspect', await create()));
    expect(Mounts).toEqual([]);
    const seen = await sh(await connect(), 'cat /proc/self/status; env; ip -o link');
    expect(seen).toMatch(/^CapBnd:\s+0+eb$/m);
    expect(seen).toMatch(/^NoNewPrivs:\s+1$/m);
    expect(seen).not.toContain('password');
    expect(seen).not.toMatch(/^\d+: (eth|tap)/m);
  });

  it('does without a default limit that the engine refuses at the start', async () => {
    const real = findProgram('podman', process.env.PATH);
    // As under a cgroup that has a smaller quota itself.
    const bin = temporaryFolder({
      podman: `#!/bin/sh
        [ "$1" = start ] && [ "$(${real} inspect --format '{{.HostConfig.CpuQuota}}' "$2")" != 0 ] || exec ${real} "$@"
        echo 'write /sys/fs/cgroup/cpu/job/cpu.cfs_quota_us: invalid argument' >&2; exit 125`,
    });
    chmodSync(path.join(bin, 'podman'), 0o755);
    const environment = () => ({ ...podman.environment, PATH: `${bin}:${process.env.PATH}` });
    const { provider, ref, create } = setUp({}, environment);
    const id = await create();
    expect(await provider.find(ref)).toMatchObject([{ id, state: 'running' }]);
  });

  it("gives the workspace to the image's own user, and keeps its variables", async () => {
    const image = 'localhost/busybox:user';
    await podman.run('import', '--change=USER user', '--change=ENV FROM_IMAGE=yes', podman.archive, image);
    const { create, connect } = setUp({ image });
    await create();
    expect(await sh(await connect(), 'touch file && id -un && echo $FROM_IMAGE')).toBe('user\nyes\n');
  });
});

describe('a container', () => {
  it('passes on the keys that would detach from it, and reaps what is orphaned', async () => {
    const { create, connect } = setUp();
    await create();
    const sandbox = await connect();
    const stdin = Buffer.concat([Buffer.from('\x10\x11'), noise(100)]);
    expect((await run(sandbox, ['cat'], { stdin })).stdout.equals(stdin)).toBe(true);

    const argv = ['sh', '-c', 'stty raw -echo; echo ready; head -c 2 | od -An -tx1'];
    const process = await sandbox.spawn({ argv, terminal: { columns: 80, rows: 24 } });
    const screen = screenOf(process);
    await screen.shows('ready');
    process.stdin.write('\x10\x11');
    expect(await screen.all).toContain('10 11');

    const orphan = Number(await sh(sandbox, 'sleep 0.1 >/dev/null 2>&1 & echo $!'));
    await expect.poll(() => sh(sandbox, `ls -d /proc/${orphan} 2>/dev/null; true`)).toBe('');
  });

  it('loses its link when it is stopped from outside, and starts again with its files', async () => {
    const { provider, ref, create, connect } = setUp();
    await create();
    const sandbox = await connect();
    const process = await sandbox.spawn({ argv: ['sh', '-c', 'echo work > file; echo ready; sleep 600'] });
    await screenOf(process).shows('ready');
    await podman.run('stop', ref.id);
    expect(await process.ended).toEqual({ kind: 'lost' });
    expect(sandbox.closed.aborted).toBe(true);
    await expect(connect()).rejects.toMatchObject({ code: 'unavailable' });
    expect(await provider.find(ref)).toMatchObject([{ state: 'stopped' }]);
    await provider.start(ref, operation());
    expect(await sh(await connect(), 'cat file')).toBe('work\n');
  });

  it('is not taken for absent by another engine, and is found beside a twin with its label', async () => {
    let { environment } = podman;
    const { provider, ref, create } = setUp({}, () => environment);
    await create();
    const other = await startPodman();
    onTestFinished(other.dispose);
    environment = other.environment;
    await expect(provider.find(ref)).rejects.toThrow('another engine');

    environment = podman.environment;
    const twin = await podman.run(
      'create',
      '--network=none',
      `--label=sandpiper.identity=${ref.identity}`,
      IMAGE,
      'sh',
    );
    expect((await provider.find(ref)).map(({ id }) => id).sort()).toEqual([ref.id, twin].sort());
  });
});
