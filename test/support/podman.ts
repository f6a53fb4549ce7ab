// A real Podman with a store of its own, which holds one image of BusyBox alone.
import { execFile } from 'node:child_process';
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import { listProcesses } from '../../extension/host/process-table';
import { writeFiles } from './folders';

export const IMAGE = 'localhost/busybox:test';

const execute = promisify(execFile);

// crun refuses hybrid cgroups, and Podman's default limits are more than some machines grant.
// A build gets no network here.
const containersConf = (folder: string) => `
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "none"
[network]
network_config_dir = "${folder}/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "${folder}/tmp"
`;

const storageConf = (folder: string) => `
[storage]
driver = "vfs"
graphroot = "${folder}/store"
rootless_storage_path = "${folder}/store"
runroot = "${folder}/run"
`;

async function packBusyBox(root: string) {
  writeFiles(root, { 'etc/passwd': 'root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n' });
  for (const name of ['bin', 'root', 'tmp']) mkdirSync(path.join(root, name));
  await execute('chmod', ['1777', path.join(root, 'tmp')]);
  copyFileSync('/bin/busybox', path.join(root, 'bin/busybox'));
  const tools = (await execute('/bin/busybox', ['--list'])).stdout.trim().split('\n');
  for (const tool of tools) if (tool !== 'busybox') symlinkSync('busybox', path.join(root, 'bin', tool));
  await execute('tar', ['-C', root, '--owner=0', '--group=0', '-cf', `${root}.tar`, '.']);
  return `${root}.tar`;
}

/** Debian 12 with Node, npm and Python, whose user is not root. It is the guest image's system, less its compiler. */
export async function importDebian({ folder, run }, { user = 1000, withGitAndPip = false } = {}) {
  const [root, image] = [path.join(folder, 'debian'), 'localhost/debian:test'];
  const unused = [
    'usr/lib/gcc',
    'usr/include',
    ...(withGitAndPip ? [] : ['usr/lib/git-core', 'usr/lib/python3']),
    'usr/share/perl',
    'usr/share/zoneinfo',
    'usr/lib/sandpiper',
    'usr/lib/i386-linux-gnu/*.a',
    'dev',
  ];
  const system = path.resolve(import.meta.dirname, '../../dist/guest/root.squashfs');
  await execute('unsquashfs', ['-quiet', '-no-progress', '-dest', root, '-excludes', system, ...unused]);
  await execute('tar', ['-C', root, '--owner=0', '--group=0', '-cf', `${root}.tar`, '.']);
  const settings = [`USER ${user}:${user}`, 'ENV HOME=/tmp', 'ENV PATH=/usr/local/bin:/usr/bin'];
  await run('import', ...settings.map((setting) => `--change=${setting}`), `${root}.tar`, image);
  return image;
}

function isInUse(folder: string) {
  return listProcesses().some(({ pid }) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`).includes(folder);
    } catch {
      return false; // It has just ended.
    }
  });
}

/** With a `user` from `ordinaryUser`, it is rootless. */
export async function startPodman(user = undefined) {
  const folder = realpathSync(mkdtempSync(path.join(tmpdir(), 'sandpiper-podman-')));
  writeFiles(folder, { 'containers.conf': containersConf(folder), 'storage.conf': storageConf(folder) });
  const environment = {
    PATH: process.env.PATH,
    HOME: folder,
    XDG_RUNTIME_DIR: path.join(folder, 'runtime'),
    CONTAINERS_CONF: path.join(folder, 'containers.conf'),
    CONTAINERS_STORAGE_CONF: path.join(folder, 'storage.conf'),
    // Keeps a docker command from this computer's own engine.
    DOCKER_HOST: `unix://${folder}/no-docker.sock`,
    DOCKER_CONTEXT: '',
  };
  const [program, ...before] = [...(user?.wrapper ?? []), 'podman'];
  const run = async (...args: string[]) =>
    (await execute(program, [...before, ...args], { env: environment, cwd: folder })).stdout.trim();
  mkdirSync(environment.XDG_RUNTIME_DIR, { mode: 0o700 });
  const archive = await packBusyBox(path.join(folder, 'image'));
  user?.own(folder);
  await run('import', archive, IMAGE);
  return {
    folder,
    archive,
    environment,
    run,
    async dispose() {
      await run('rm', '--all', '--force', '--time=0');
      // Each container's monitor runs a last podman command, which would write into the folder again.
      await vi.waitUntil(() => !isInUse(folder), { timeout: 60_000, interval: 100 });
      if ((user?.uid ?? process.getuid()) !== 0) {
        // Its files belong to other ids. A migration ends the process that keeps its user namespace.
        await run('rmi', '--all', '--force');
        await run('system', 'migrate');
      }
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
