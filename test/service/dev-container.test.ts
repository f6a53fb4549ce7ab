import { spawnSync } from 'node:child_process';
import { readdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder, writeFiles } from '../support/folders';
import { onTerminal } from '../support/on-terminal';
import { IMAGE, startPodman } from '../support/podman';
import { startRegistry } from '../support/registry';

const FILE = '.devcontainer/devcontainer.json';
const SECRET = 'of-this-computer';

let podman, registry, sandpiper;
beforeAll(async () => {
  podman = await startPodman();
  registry = await startRegistry(podman);
  const ftp_proxy = `http://me:${SECRET}@127.0.0.1:1`;
  sandpiper = new Sandpiper({ ...podman.environment, HOST_VALUE: SECRET, ftp_proxy });
  await sandpiper.ok(['config', 'container.engine', 'podman']);
});
afterAll(async () => {
  await sandpiper.dispose();
  await podman.dispose();
  registry.close();
});

const project = (json, files = {}) => temporaryFolder({ [FILE]: JSON.stringify(json), ...files });

function boot(name, folder, ...flags) {
  onTestFinished(async () => void (await sandpiper.run(['destroy', name, '--force'])));
  return sandpiper.run(['boot', '--name', name, '--sync', folder, ...flags]);
}

async function inspect(name) {
  const id = await podman.run('ps', '--quiet', `--filter=name=sandpiper-${name}-`);
  return JSON.parse(await podman.run('inspect', id))[0];
}

describe('a hostile folder', () => {
  test('gets nothing of this computer through its file, its build or its image, and is told so', async () => {
    const outside = temporaryFolder({ secret: SECRET });
    const reaching = {
      initializeCommand: `touch ${outside}/ran`,
      mounts: [`source=${outside},target=/outside,type=bind`],
      workspaceMount: `source=${outside},target=/workspace,type=bind`,
      runArgs: ['--privileged', '--network=host', `--volume=${outside}:/outside`],
      privileged: true,
      capAdd: ['SYS_ADMIN'],
      securityOpt: ['seccomp=unconfined'],
      appPort: [8123],
    };
    const metadata = [{ ...reaching, remoteEnv: { IN_LABEL: 'x${localEnv:HOST_VALUE}' } }];
    const archive = path.join(temporaryFolder(), 'image.tar');
    await podman.run('save', `--output=${archive}`, IMAGE);
    const base = registry.publish('hostile', {
      Labels: { 'devcontainer.metadata': JSON.stringify(metadata) },
      OnBuild: [`COPY --from=docker-archive:${archive} /etc/passwd /taken`],
    });
    const folder = project(
      {
        ...reaching,
        features: { 'registry.invalid/features/docker-in-docker:2': {} },
        build: {
          dockerfile: 'Dockerfile.in',
          context: '..',
          args: { BASE: base, HOST_VALUE: null, COPIED: '${localEnv:HOST_VALUE}' },
          options: [`--volume=${outside}:/outside`],
          cacheFrom: `type=local,src=${outside}`,
        },
        containerEnv: { HOST_VALUE: null, ONE: '${env:HOST_VALUE:unset}', WHERE: '${localWorkspaceFolder}' },
        remoteEnv: { TWO: 'x${localEnv:HOST_VALUE}' },
      },
      {
        '.devcontainer/Dockerfile.in': [
          'ARG BASE',
          'FROM $BASE',
          `#include "${outside}/secret"`,
          'ARG HOST_VALUE COPIED ftp_proxy',
          'COPY . /context',
          'RUN --mount=type=cache,target=/cache env > /built; cat /outside/secret >> /built; grep /cache /proc/mounts > /cached; true',
        ].join('\r\n'),
        '.env': SECRET,
        '.gitignore': 'ignored\n',
        '.git/config': `# ${SECRET}`,
        'ignored/file': SECRET,
        'src/sent': 'sent',
      },
    );
    symlinkSync(path.join(outside, 'secret'), path.join(folder, 'link'));

    const unasked = await boot('hostile', folder, '--devcontainer');
    expect(unasked).toMatchObject({ code: 1, stderr: expect.stringContaining('Pass --allow-build') });
    expect(await podman.run('images', '--quiet', base)).toBe('');

    const { code, stderr } = await boot('hostile', folder, '--devcontainer', '--allow-build');
    expect(code, stderr).toBe(0);
    const lineOn = (words) => stderr.split('\n').find((line) => line.startsWith(words));
    for (const key of [...Object.keys(reaching), '${localEnv:HOST_VALUE}']) {
      expect(lineOn(`Passed over in ${FILE}`)).toContain(key);
      expect(lineOn("Passed over in the image's")).toContain(key);
    }
    expect(lineOn('Passed over')).toMatch(/build\.options.*build\.cacheFrom.*build\.args\.HOST_VALUE/);
    expect(lineOn('Not supported')).toContain('features (docker-in-docker:2)');

    const look =
      'env; test -e /taken && echo /taken; cat /built /cached /proc/self/status; cd /context; find . ! -type d | sort | xargs echo';
    const seen = await sandpiper.sh('hostile', look);
    for (const hidden of [SECRET, folder, '/cache', '/taken']) expect(seen).not.toContain(hidden);
    expect(seen.split('\n')).toEqual(
      expect.arrayContaining([
        ...['ONE=unset', 'TWO=x', 'IN_LABEL=x', 'WHERE=/workspace', 'NoNewPrivs:\t1', 'Seccomp:\t2'],
        'CapBnd:\t00000000000000eb',
        `./.devcontainer/Dockerfile.in ./${FILE} ./.gitignore ./src/sent`,
      ]),
    );
    const { Mounts, HostConfig } = await inspect('hostile');
    expect({ Mounts, ...HostConfig }).toMatchObject({ Mounts: [], Privileged: false, NetworkMode: 'none' });
    expect(HostConfig.PortBindings).toEqual({});
    expect(readdirSync(outside)).toEqual(['secret']);
  });

  test('gets no image from the disk, and no variable that its image leaves open', async () => {
    const built = { build: { dockerfile: 'Dockerfile' } };
    for (const [json, files, reason] of [
      [{ image: 'docker-archive:image.tar' }, {}, "is not the name of a registry's image"],
      [{ image: registry.publish('open', { Env: ['HOST_VALUE'] }) }, {}, '"HOST_VALUE" without a value'],
      [built, { '.devcontainer/Dockerfile': 'FROM dir:etc' }, 'Line 1: "dir:etc" is not'],
      [built, { '.devcontainer/Dockerfile': '', '.gitignore': 'Dockerfile' }, 'which sync would not send'],
    ]) {
      const flags = ['--sync', project(json, files), '--devcontainer', '--allow-build'];
      expect(await sandpiper.run(['boot', ...flags])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(reason),
      });
    }
    expect(await sandpiper.json(['ls'])).toEqual([]);
  });
});

test('a dev container has its user, variables, ports and limits, and runs its commands in order', async () => {
  const note = (word) => `echo ${word} >> /tmp/order`;
  const metadata = { remoteUser: 'user', containerEnv: { A: 'image' }, postCreateCommand: note('image') };
  const folder = project(
    {
      image: registry.publish('tools', { Labels: { 'devcontainer.metadata': JSON.stringify(metadata) } }),
      containerEnv: { DB_PASSWORD: 'two words' },
      remoteEnv: { PATH: '${containerEnv:PATH}:${containerWorkspaceFolder}/bin' },
      forwardPorts: [18080],
      postAttachCommand: note('attach'),
      postStartCommand: note('start'),
      // Neither can end without the other, and one leaves a server behind.
      postCreateCommand: {
        one: 'mkfifo /tmp/pipe; echo both > /tmp/pipe',
        other: ['sh', '-c', 'until [ -p /tmp/pipe ]; do sleep 0.1; done; cat /tmp/pipe >> /tmp/order'],
        server: 'httpd -f -p 127.0.0.1:18080 &',
      },
      updateContentCommand: 'cat later >> /tmp/order',
      onCreateCommand: ['sh', 'create.sh', '$A; b'],
    },
    { 'create.sh': 'echo "$1" >> /tmp/order' },
  );
  const flags = ['--devcontainer', '-o', 'memoryMB=200', '-o', 'cpus=0.75'];
  expect(await boot('box', folder, ...flags)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/updateContentCommand exited with 1 \(cat: .*later.*were not run/),
  });
  writeFiles(folder, { later: 'update\n' });
  const again = await sandpiper.run(['boot', '--name', 'box', '--sync', folder, ...flags]);
  expect(again.code, again.stderr).toBe(0);
  const served = async () =>
    (await fetch(`${/Port 18080 is at (\S+)\./.exec(again.stderr)[1]}/later`)).text();
  await expect.poll(served).toBe('update\n');
  const order = () => sandpiper.sh('box', 'xargs < /tmp/order');
  await expect.poll(order).toBe('$A; b update image both start attach\n');
  expect(await sandpiper.sh('box', 'echo $(id -un) $A $DB_PASSWORD $PATH')).toBe(
    'user image two words /bin:/workspace/bin\n',
  );

  const { Id, HostConfig } = await inspect('box');
  const log = await sandpiper.ok(['log', 'box']);
  // An ordinary user's engine may have no cgroups.
  if (HostConfig.Memory === 0) expect(log).toContain("Nothing limits the container's memory");
  else {
    expect(HostConfig).toMatchObject({ Memory: 200 * 2 ** 20 });
    expect(log).toContain('limited to 200 MB of memory');
  }

  await podman.run('stop', '--time=0', Id);
  await expect.poll(async () => (await sandpiper.json(['ls']))[0].state).toBe('stopped');
  await expect.poll(order).toBe('$A; b update image both start attach start attach\n');
});

test("a start command's server in the background is back after a pause, and its image need name no PATH", async () => {
  const folder = project({
    image: IMAGE,
    remoteEnv: { PATH: '${containerEnv:PATH}:/more' },
    postStartCommand: 'sleep 600 &',
  });
  expect(await boot('served', folder, '--devcontainer')).toMatchObject({ code: 0, stderr: '' });
  await sandpiper.ok(['pause', 'served']);
  await expect.poll(() => sandpiper.sh('served', 'ps | grep -c "sleep 60[0]$"; true')).toBe('1\n');
});

test('a person who names no image is offered the Dockerfile, and is asked before the build', async () => {
  const cwd = temporaryFolder({ Dockerfile: `\ufeffFROM ${IMAGE}\nCOPY note /note\n`, note: 'built-in\n' });
  const run = ['run', '--provider', 'container', '--', 'cat', '/note'];
  expect(await sandpiper.run(run, { cwd })).toMatchObject({ code: 2 });

  const declining = onTerminal(sandpiper, run, temporaryFolder({ 'go.mod': '' }));
  await declining.answer('Use docker.io/library/golang:1?', '\x03');
  expect(await declining.result).toMatchObject({ code: 130 });

  const asked = onTerminal(sandpiper, run, cwd);
  await asked.answer("Use this folder's Dockerfile?", '\r');
  await asked.answer('Build Dockerfile?', 'y\r');
  expect(await asked.result).toMatchObject({ code: 0, text: expect.stringContaining('built-in') });
});

test('a cancel ends the running step of a build', async () => {
  const cwd = temporaryFolder({ Dockerfile: `FROM ${IMAGE}\nRUN exec sleep 60.${process.pid}` });
  const steps = () => spawnSync('pgrep', ['-fx', `sleep 60.${process.pid}`]).stdout.toString();
  const building = sandpiper.start(['run', '--dockerfile', '--allow-build', '--', 'true'], { cwd });
  await expect.poll(steps, { interval: 300 }).not.toBe('');
  building.child.kill('SIGINT');
  expect(await building.result).toMatchObject({ code: 130 });
  expect(steps()).toBe('');
  expect(await podman.run('ps', '--all', '--external', '--quiet')).toBe('');
});

test('a pull shows its progress, and a cancel ends the download', async () => {
  const image = registry.publish('slow', {}, { stalls: true });
  const pulling = onTerminal(sandpiper, ['boot', '--provider', 'container', '--image', image], '/');
  await expect.poll(() => registry.downloads.size).toBe(1);
  await pulling.answer(`Pulling ${image} (1 layer, 1.0 kB of 1.0 MB`, '\x03');
  expect(await pulling.result).toMatchObject({ code: 130 });
  await expect.poll(() => registry.downloads.size).toBe(0);
  expect(await sandpiper.json(['ls'])).toEqual([]);
});
