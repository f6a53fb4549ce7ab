// The built product, over a real sshd and a real Podman.
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../extension/host/programs';
import { DIST, isAlive, Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { copyInstallation } from '../support/installation';
import { doMainJob } from '../support/main-job';
import { ordinaryUser } from '../support/ordinary-user';
import { IMAGE, startPodman } from '../support/podman';
import { startSshd } from '../support/sshd';
import { numbered } from '../support/sync-scenarios/rig';
import { openTerminal, viewTerminal } from '../support/terminal-view';

const name = 'box';

test('cutting the SSH link during a sync and under a terminal loses no file, and both recover', async () => {
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  const sandpiper = Sandpiper.forTest(sshd.environment);
  const folder = temporaryFolder({ first: 'first' });
  const boot = ['boot', '--provider', 'ssh', '--host', 'proxied', '--name', name];
  await sandpiper.ok([...boot, '--sync', folder, '--no-watch']);
  const root = (await sandpiper.sh(name, 'pwd')).trim();
  const client = await sandpiper.connect();
  const view = await openTerminal(client, name);

  const long = (files) => Object.entries<string>(files).map(([file, text]) => [file, text.repeat(4000)]);
  const ours = Object.fromEntries(long(numbered(60, (index) => `ours/${index}`)));
  const theirs = Object.fromEntries(long(numbered(60, (index) => `theirs/${index}`)));
  const everything = { first: 'first', ...ours, ...theirs };
  for (const [side, other, files] of [
    [folder, root, ours],
    [root, folder, theirs],
  ]) {
    writeFiles(side, files);
    const cut = sshd.cutAfter(300_000);
    const syncing = sandpiper.run(['sync', name]);
    await cut;
    expect(readFiles(other)).not.toMatchObject(files);
    await syncing;
    await sandpiper.ok(['sync', name]);
  }
  expect(readFiles(folder)).toEqual(everything);
  expect(readFiles(root)).toEqual(everything);

  await view.type('echo back-$((1+1))\r');
  await view.sees('back-2');
  expect(view.text()).not.toContain('This is a new one');
  await sandpiper.ok(['destroy', name, '--yes']);
  expect(existsSync(root)).toBe(false);
  expect(readFiles(folder)).toEqual(everything);
});

test('a counter in an SSH terminal runs on through a cut link and a killed service, and ends with a destroy', async () => {
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  const sandpiper = Sandpiper.forTest(sshd.environment);
  await sandpiper.ok(['boot', '--provider', 'ssh', '--host', 'direct', '--name', name]);
  const file = path.join(sshd.home, 'count');
  const count = () => readFileSync(file, 'utf8').split('\n').length;
  const countsOn = (from = count()) =>
    expect
      .poll(count)
      .toBeGreaterThan(from + 3)
      .then(count);
  const view = await openTerminal(await sandpiper.connect(), name);
  await view.type('nohup sleep 600 >/dev/null 2>&1 & echo $$ $! $PPID > ~/pids\r');
  await view.type('n=0; while sleep 0.1; do n=$((n+1)); echo "count-$n." | tee -a ~/count; done\r');
  await view.sees('count-2.');

  sshd.reachable = false;
  sshd.cut();
  const whileCut = await countsOn();
  sshd.reachable = true;
  await view.sees(`count-${whileCut}.`);

  await sandpiper.killService();
  const whileKilled = await countsOn();
  const later = await viewTerminal(await sandpiper.connect(), view.id);
  await later.sees(`count-${whileKilled}.`);
  await later.sees(`count-${await countsOn()}.`);
  expect(later.text()).not.toContain('This is a new one');

  const pids = readFileSync(path.join(sshd.home, 'pids'), 'utf8').split(' ').map(Number);
  expect(pids.map(isAlive)).toEqual([true, true, true]);
  const { call } = await sandpiper.connect();
  expect(await call.destroy(name, { endPrograms: true })).toMatchObject({ outcome: 'destroyed' });
  await expect.poll(() => pids.map(isAlive)).toEqual([false, false, false]);
  expect(existsSync(path.join(sshd.home, '.sandpiper'))).toBe(false);
});

test('a sandbox that was made without the agent takes it up later, and sync goes on', async () => {
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  const { root, dist } = copyInstallation({ id: 'unbuilt' });
  onTestFinished(() => rmSync(root, { recursive: true }));
  rmSync(path.join(dist, 'guest'));
  const sandpiper = Sandpiper.forTest(sshd.environment, dist);
  const folder = temporaryFolder({ edited: 'old', removed: 'old', kept: 'kept' });
  await sandpiper.ok(['boot', '--provider', 'ssh', '--host', 'direct', '--name', name, '--sync', folder]);
  const workspace = (await sandpiper.sh(name, 'pwd')).trim();
  expect(JSON.stringify(await sandpiper.json(['ls']))).toMatch(/"base64".*no agent to upload yet/);
  await sandpiper.ok(['service', 'stop']);

  symlinkSync(path.join(DIST, 'guest'), path.join(dist, 'guest'));
  writeFiles(workspace, { edited: 'new' });
  rmSync(path.join(folder, 'removed'));
  // As after any stop of the service, the edit is held. The root must not be taken for another, which would halt.
  expect((await sandpiper.run(['sync', name])).stderr).toContain(' is held for review.');
  expect(readFiles(workspace)).toEqual({ edited: 'new', kept: 'kept' });
  expect(JSON.stringify(await sandpiper.json(['ls']))).toContain('"native"');
});

test('destroying an SSH sandbox in a named folder loses nothing, and says that it detached', async () => {
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  const folder = temporaryFolder({ theirs: 'kept' });
  const { call } = await Sandpiper.forTest(sshd.environment).connect();
  await call.boot({ name, provider: 'ssh', options: { host: 'direct', folder } });
  expect(await call.destroy(name, {})).toEqual({ outcome: 'detached', losses: [] });
  expect(readFiles(folder)).toEqual({ theirs: 'kept' });
  expect(existsSync(path.join(sshd.home, '.sandpiper'))).toBe(false);
});

test('a forced destroy also ends what runs in the background on the SSH host', async () => {
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  const sandpiper = Sandpiper.forTest(sshd.environment);
  const { call } = await sandpiper.connect();
  await call.boot({ name, provider: 'ssh', options: { host: 'direct' } });
  const pid = Number(await sandpiper.sh(name, 'nohup sleep 60 >/dev/null 2>&1 & echo $!'));
  expect(isAlive(pid)).toBe(true);
  await call.destroy(name, { force: true });
  expect(isAlive(pid)).toBe(false);
});

test('replacing the container under its name in the middle of a destroy stops it, and the newcomer lives', async () => {
  const podman = await startPodman();
  onTestFinished(podman.dispose);
  // Once armed, it lets the first look at the container through, and makes the swap right after.
  const real = findProgram('podman', process.env.PATH);
  const bin = temporaryFolder({
    podman: `#!/bin/sh
      [ "$2" = inspect ] && rm "$0.armed" 2>/dev/null || exec ${real} "$@"
      ${real} "$@"
      name=$(${real} ps --format '{{.Names}}')
      ${real} rename "$name" aside
      ${real} run --detach --network=none --name "$name" ${IMAGE} sleep 600 > "$0.newcomer"`,
  });
  chmodSync(path.join(bin, 'podman'), 0o755);
  const sandpiper = Sandpiper.forTest({ ...podman.environment, PATH: `${bin}:${process.env.PATH}` });
  const folder = temporaryFolder({ file: 'in' });
  const boot = ['boot', '--provider', 'container', '--image', IMAGE, '-o', 'engine=podman', '--name', name];
  await sandpiper.ok([...boot, '--sync', folder, '--no-watch']);
  await sandpiper.sh(name, 'cp file copy');

  const client = await sandpiper.connect();
  await openTerminal(client, name);
  writeFiles(bin, { 'podman.armed': '' });
  await expect(client.call.destroy(name, {})).rejects.toMatchObject({ code: 'refused' });
  expect(readdirSync(folder).sort()).toEqual(['copy', 'file']);
  const running = async () => (await podman.run('ps', '--quiet', '--no-trunc')).split('\n');
  const newcomer = readFiles(bin)['podman.newcomer'].trim();
  expect(await running()).toHaveLength(2);

  await podman.run('rm', '--force', 'aside');
  const forced = await sandpiper.run(['destroy', name, '--force']);
  expect(forced).toMatchObject({ code: 1, stderr: expect.stringContaining(newcomer) });
  expect(await running()).toEqual([newcomer]);
});

test('an ordinary user does the main job on rootless Podman', async () => {
  const user = ordinaryUser();
  const podman = await startPodman(user);
  onTestFinished(podman.dispose);
  expect(await podman.run('info', '--format', '{{.Host.Security.Rootless}}')).toBe('true');
  const flags = ['--provider', 'container', '-o', 'engine=podman', '-o', `image=${IMAGE}`];
  await doMainJob(user, user.sandpiper(podman.environment), flags);
});
