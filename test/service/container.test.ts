// What the agent gives a container, through the built product and a real Podman.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../extension/host/programs';
import { Sandpiper } from '../support/cli';
import { temporaryFolder, writeFiles } from '../support/folders';
import { IMAGE, importDebian, startPodman } from '../support/podman';
import { openTerminal } from '../support/terminal-view';
import { THOROUGH } from '../support/thorough';

let podman, sandpiper;
beforeAll(async () => {
  podman = await startPodman();
  sandpiper = new Sandpiper(podman.environment);
});
afterAll(async () => {
  await sandpiper.dispose();
  await podman.dispose();
});

const boot = (name, image, folder) =>
  sandpiper.ok([
    'boot',
    '--provider',
    'container',
    '-o',
    'engine=podman',
    '--image',
    image,
    '--name',
    name,
    '--sync',
    folder,
  ]);

/** It has one package, `greeter`. */
async function startRegistry() {
  const manifest = { name: 'greeter', version: '1.0.0' };
  const source = temporaryFolder({
    'package/package.json': JSON.stringify(manifest),
    'package/index.js': 'module.exports = "greetings"',
  });
  const tarball = execFileSync('tar', ['-cz', '-C', source, 'package']);
  const registry = { url: '', visits: 0 };
  const server = createServer((request, response) => {
    registry.visits++;
    const versions = { '1.0.0': { ...manifest, dist: { tarball: `${registry.url}/greeter.tgz` } } };
    const listing = { name: 'greeter', 'dist-tags': { latest: '1.0.0' }, versions };
    response.end(request.url.endsWith('.tgz') ? tarball : JSON.stringify(listing));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(registry, { url: `http://127.0.0.1:${server.address().port}` });
}

const serverSaying = (word: string) =>
  `require("http").createServer((_, response) => response.end(require("greeter") + " ${word}"))` +
  '.listen(8124, "localhost", () => console.log("listening"));';

test('with no network of its own, npm installs from a listed registry alone, and a server reloads on a save', async () => {
  const [listed, unlisted] = [await startRegistry(), await startRegistry()];
  const folder = temporaryFolder({ 'package.json': '{}', 'server.js': serverSaying('one') });
  await boot('web', await importDebian(podman), folder);
  expect(await sandpiper.sh('web', 'id -u; ls /sys/class/net')).toBe('1000\nlo\n');
  await sandpiper.ok(['network', 'web', '--allow', new URL(listed.url).host]);
  await sandpiper.sh('web', `npm install --no-audit --no-update-notifier --registry ${listed.url} greeter`);
  expect(readFileSync(path.join(folder, 'package.json'), 'utf8')).toContain('greeter');

  const status = `curl -s -o /dev/null -w '%{http_code} ' ${unlisted.url}`;
  expect(await sandpiper.sh('web', `${status}; ${status} --noproxy ''; true`)).toBe('000 403 ');
  expect(unlisted.visits).toBe(0);

  const terminal = await openTerminal(await sandpiper.connect(), 'web');
  await terminal.type('node --watch server.js\r');
  await terminal.sees('listening');
  const url = (await sandpiper.ok(['forward', 'web', '8124'])).trim();
  const page = async () => (await fetch(url)).text();
  expect(await page()).toBe('greetings one');
  for (const word of ['two', 'three']) {
    writeFiles(folder, { 'server.js': serverSaying(word) });
    await expect.poll(page).toBe(`greetings ${word}`);
  }

  // Only here is there GNU's tar, and a user who is not root.
  if (THOROUGH) {
    await podman.run(
      'exec',
      '--user=0',
      '--latest',
      'sh',
      '-c',
      `mkdir /own; echo kept > '/own/a\\nb'; chown -R 1000 /own`,
    );
    await sandpiper.ok(['template', 'save', 'web', 'debian']);
    const script = ['sh', '-c', 'id -u; cat /own/*; touch /own/more'];
    expect(
      await sandpiper.ok(['run', '--from', 'debian', '--sync', temporaryFolder(), '--', ...script]),
    ).toBe('1000\nkept\n');
  }
  await sandpiper.ok(['destroy', 'web', '--force']);
});

test('a template carries tools to another folder and no workspace, and keeps to the image that it was saved on', async () => {
  const [secret, image] = ['words that only the first workspace holds', 'localhost/busybox:moving'];
  const id = (await podman.run('import', '--change=ENV AGE=old', podman.archive, image)).replace(
    'sha256:',
    '',
  );
  await boot('first', image, temporaryFolder({ a: secret }));
  const install = `mkdir '/opt dir'; echo 'echo hello' > /bin/greet; chmod +x /bin/greet; ln -s ../bin/greet '/opt dir/link'
    echo cached > ~/entry; chown 1000 ~/entry; cp a /tmp; cp a ~/.ash_history; rm /bin/vi`;
  await sandpiper.sh('first', install);
  await sandpiper.ok(['template', 'save', 'first', 'tools']);
  expect(spawnSync('grep', ['-rqaF', secret, path.join(sandpiper.home, 'templates')]).status).toBe(1);
  await sandpiper.ok(['destroy', 'first', '--force']);

  const from = (name) => ['boot', '--from', 'tools', '--name', name, '--sync', temporaryFolder({ b: '' })];
  await podman.run('import', '--change=ENV AGE=new', podman.archive, image);
  await sandpiper.ok(from('second'));
  expect(
    await sandpiper.sh(
      'second',
      `sh '/opt dir/link'; cat ~/entry; stat -c %u ~/entry; ls -A; echo $AGE; ! [ -e /bin/vi ]`,
    ),
  ).toBe('hello\ncached\n1000\nb\nold\n');
  await sandpiper.ok(['pause', 'second']);
  await sandpiper.ok(['destroy', 'second', '--force']);
  await podman.run('rmi', id);
  expect(await sandpiper.run(from('third'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has been removed from the engine'),
  });
  expect(await sandpiper.json(['ls'])).toEqual([]);
});

test('an idle container is paused only once its quiet job in the background has ended', async () => {
  const client = await sandpiper.connect();
  const options = { image: IMAGE, engine: 'podman' };
  await client.call.boot({ name: 'quiet', provider: 'container', options, idleMinutes: 0.005 });
  const view = await openTerminal(client, 'quiet');
  // Like a server that overwrites its environment, it does not show who started it.
  await view.type('echo job-$((1+1)); (env -i /bin/sh -c "/bin/sleep 1.5; : > /ended" &)\r');
  await view.sees('job-2');
  await expect.poll(async () => (await client.call.state()).sandboxes[0].state).toBe('paused');
  expect(await podman.run('diff', '--latest')).toContain('/ended');
  await client.call.destroy('quiet', { force: true });
});

test('typing resumes a paused container, and an engine that cannot pause is not asked again', async () => {
  const bin = temporaryFolder({
    podman: `#!/bin/sh
      [ "$1" = pause ] && [ -e "$0.old" ] && { echo 'no freezer' >&2; exit 125; }
      exec ${findProgram('podman', process.env.PATH)} "$@"`,
  });
  chmodSync(path.join(bin, 'podman'), 0o755);
  const own = Sandpiper.forTest({ ...podman.environment, PATH: `${bin}:${process.env.PATH}` });
  const client = await own.connect();
  await client.call.boot({ name: 'box', provider: 'container', options: { image: IMAGE, engine: 'podman' } });
  const view = await openTerminal(client, 'box');
  await view.type('n=0; echo "counting-$n"; while read word; do echo "$word-$((n+=1))"; done\r');
  await view.sees('counting-0');
  await own.ok(['pause', 'box']);
  expect(await own.json(['ls'])).toMatchObject([{ state: 'paused' }]);
  await view.type('one\r');
  await view.sees('one-1');

  writeFiles(bin, { 'podman.old': '' });
  expect((await own.run(['pause', 'box'])).stderr).toContain('no freezer');
  await view.type('two\r');
  await view.sees('two-2');
  expect((await own.run(['pause', 'box'])).stderr).toMatch(/box cannot .*no freezer/);
});
