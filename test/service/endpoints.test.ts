// Each client here names a stand-in on loopback, so that a fault cannot send anything to a real cloud.
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { startDaytonaServer } from '../support/daytona/server';
import { serverForTest } from '../support/e2b/fixture';
import { readFiles, temporaryFolder } from '../support/folders';

async function daytonaServer() {
  const server = await startDaytonaServer();
  onTestFinished(() => server.close());
  return server;
}

function recordFile({ home }) {
  const [folder] = readdirSync(path.join(home, 'sandboxes'));
  return path.join(home, 'sandboxes', folder, 'record.json');
}

describe.each([
  ['e2b', 'E2B_API_KEY', serverForTest],
  ['daytona', 'DAYTONA_API_KEY', daytonaServer],
])('%s', (provider, keyVariable, startServer) => {
  async function setUp() {
    const [ours, other] = [await startServer(), await startServer()];
    const sandpiper = Sandpiper.forTest({ ...ours.environment, [keyVariable]: '' });
    async function openWindow(server = ours) {
      const environment = { ...process.env, ...server.environment, [keyVariable]: '' };
      const window = await sandpiper.connect({ environment });
      await window.call.setKeys({ [keyVariable]: ours.key });
      return window;
    }
    const stray = { env: { ...other.environment, [keyVariable]: '' } };
    const runs = async (env) => (await sandpiper.run(['exec', 'box', '--', 'true'], { env })).code === 0;
    return { ours, other, sandpiper, openWindow, stray, runs };
  }

  test("a window's key never goes where another client points", async () => {
    const { other, sandpiper, openWindow, stray, runs } = await setUp();
    const window = await openWindow();
    const refused = await sandpiper.run(['boot', '--provider', provider], stray);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('needs an API key') });
    const strayClient = await sandpiper.connect({ environment: stray.env });
    expect((await strayClient.call.examine(provider, {}, [])).problem.summary).toBe('There is no API key.');
    await expect(strayClient.call.adoptable(provider, {})).rejects.toMatchObject({ code: 'needs-key' });

    await window.call.boot({ name: 'box', provider });
    expect(await runs(stray.env)).toBe(true);
    // A client that names the same server shares the key.
    await sandpiper.ok(['boot', '--provider', provider, '--name', 'second']);
    await sandpiper.ok(['destroy', 'box', '--force'], stray);
    expect(other.requests).toEqual([]);
  });

  test('a sandbox keeps its endpoint across a restart, and gets no key that was meant for another', async () => {
    const { ours, other, sandpiper, runs } = await setUp();
    await sandpiper.ok(['boot', '--provider', provider, '--name', 'box'], { env: ours.environment });
    await sandpiper.killService();

    const env = { ...other.environment, [keyVariable]: `${ours.key}0` };
    const { stderr } = await sandpiper.run(['exec', 'box', '--', 'true'], { env });
    expect(stderr).toContain(`The ${keyVariable} at hand was given for another server`);
    expect(await runs({ ...env, [keyVariable]: ours.key })).toBe(true);
    expect([...ours.keysSeen]).toEqual([ours.key]);
    expect(other.requests).toEqual([]);
  });

  test('a record without an endpoint is looked for where its key was given, and then keeps that', async () => {
    const { ours, other, sandpiper, openWindow, stray, runs } = await setUp();
    await sandpiper.ok(['boot', '--provider', provider, '--name', 'box'], { env: ours.environment });
    await sandpiper.killService();
    const file = recordFile(sandpiper);
    const { endpoint, ...older } = JSON.parse(readFileSync(file, 'utf8'));
    writeFileSync(file, JSON.stringify(older));

    await sandpiper.connect({ environment: stray.env });
    await openWindow();
    expect(await runs(stray.env)).toBe(true);
    expect(JSON.parse(readFileSync(file, 'utf8')).endpoint).toEqual(endpoint);
    expect(JSON.stringify(endpoint)).toContain('127.0.0.1');
    expect(other.requests).toEqual([]);
  });
});

test("an address in an option gets its own client's key, and never a window's", async () => {
  const [ours, other] = [await daytonaServer(), await daytonaServer()];
  const sandpiper = Sandpiper.forTest({ ...ours.environment, DAYTONA_API_KEY: '' });
  const window = await sandpiper.connect();
  await window.call.setKeys({ DAYTONA_API_KEY: `${other.key}-of-the-window` });
  const boot = [
    'boot',
    '--provider',
    'daytona',
    '--name',
    'box',
    '-o',
    `apiUrl=${other.environment.DAYTONA_API_URL}`,
  ];
  expect((await sandpiper.run(boot)).stderr).toContain('needs an API key');
  expect(other.requests).toEqual([]);

  await sandpiper.ok(boot, { env: { DAYTONA_API_KEY: other.key } });
  await window.call.setKeys({ DAYTONA_API_KEY: `${other.key}-a-newer-one` });
  expect(await window.call.destroy('box', { force: true })).toEqual({ outcome: 'destroyed', losses: [] });
});

describe('container', () => {
  /** Commands that note their variables. They claim an engine and an image, and fail at all else. */
  function setUp() {
    const script =
      '#!/bin/sh\necho "$DOCKER_HOST|$CONTAINER_HOST|$OTHER" >> "${0%/*}/seen"\n' +
      'case $1 in info) echo engine ;; image) echo {} ;; *) exit 1 ;; esac\n';
    const bin = temporaryFolder({ docker: script, podman: script });
    for (const name of ['docker', 'podman']) chmodSync(path.join(bin, name), 0o755);
    const sandpiper = Sandpiper.forTest({
      PATH: `${bin}:${process.env.PATH}`,
      DOCKER_HOST: '',
      CONTAINER_HOST: '',
    });
    const file = path.join(bin, 'seen');
    function seen() {
      const lines = existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : [];
      rmSync(file, { force: true });
      return [...new Set(lines)];
    }
    return { sandpiper, seen };
  }

  test("one command's variables are not those of a window's next container", async () => {
    const { sandpiper, seen } = setUp();
    const window = await sandpiper.connect();
    await sandpiper.ok(['ls'], {
      env: { DOCKER_HOST: 'unix:///one', CONTAINER_HOST: 'unix:///two', OTHER: 'x' },
    });
    await window.call.examine('container', {}, []);
    await expect(window.call.boot({ provider: 'container', options: { image: 'any' } })).rejects.toThrow();
    expect(seen()).toEqual(['||']);
  });

  test('a password in an address is not stored, and the address is not replaced by another', async () => {
    const { sandpiper, seen } = setUp();
    const env = { CONTAINER_HOST: 'ssh://me:hunter2@localhost/engine.sock' };
    // The engine cannot say whether a container was made, so a tombstone goes on asking it.
    await sandpiper.run(['boot', '--provider', 'container', '--image', 'any'], { env });
    await sandpiper.ok(['service', 'stop']);
    expect(seen()).toEqual([`|${env.CONTAINER_HOST}|`]);
    expect(Object.values(readFiles(sandpiper.home)).filter((text) => text.includes('hunter2'))).toEqual([]);

    const window = await sandpiper.connect({
      environment: { ...sandpiper.env, DOCKER_HOST: 'unix:///other' },
    });
    expect((await window.call.state()).tombstones[0].reason).toContain('with CONTAINER_HOST set');
    expect(seen()).toEqual([]);
    await sandpiper.ok(['ls'], { env });
    await window.call.state();
    expect(seen()).toEqual([`|${env.CONTAINER_HOST}|`]);
  });
});
