import { spawnSync } from 'node:child_process';
import { Lacking } from './lacking.mjs';

/** Debian packages that building the guest image needs. */
export const BUILD_PACKAGES = ['cpio', 'gcc', 'python3.11', 'qemu-user', 'squashfs-tools', 'xz-utils'];

/** What compiling its kernel needs besides. */
export const KERNEL_PACKAGES = ['bc', 'bison', 'flex', 'libc6-dev', 'libelf-dev', 'lz4', 'make'];

/** Debian packages that the tests of the providers need. Ubuntu has them under the same names. */
export const TEST_PACKAGES = [
  'bubblewrap',
  'busybox-static',
  'default-jdk-headless',
  'e2fsprogs',
  'exfat-fuse',
  'exfatprogs',
  'fish',
  'g++',
  'lsof',
  'make',
  'nano',
  'ntfs-3g',
  'openbox',
  'openssh-client',
  'openssh-server',
  'openssl',
  'perl',
  'podman',
  'postgresql',
  'procps',
  'python3',
  'python3-debugpy',
  'python3-pip',
  'qemu-user',
  'runc',
  'seccomp',
  'squashfs-tools',
  'tigervnc-standalone-server',
  'tk',
  'uidmap',
  'zsh',
];

/** What code-server needs to compile its logger, and the browser to draw text. */
export const EDITOR_PACKAGES = ['fonts-dejavu-core', 'g++', 'make', 'python3'];

/**
 * Installs those of `packages` that are missing, after naming them. All output goes to stderr.
 *
 * @param {string[]} packages Debian package names.
 * @param {string} purpose Completes "… are needed", for example "to run the tests".
 * @throws If they cannot be installed, saying what to install by hand.
 */
export function installSystemPackages(packages, purpose) {
  const missing = missingPackages(packages);
  if (missing.length === 0) return;

  console.error(`Installing system packages that are needed ${purpose}: ${missing.join(', ')}`);
  // An update fails if any one source does, which need not be the source of these packages.
  aptGet('update', '-qq');
  if (!aptGet('install', '-y', '-qq', '--no-install-recommends', ...missing)) {
    throw new Lacking(
      `Could not install the system packages that are needed ${purpose}. ` +
        `Install them with "sudo apt-get install ${missing.join(' ')}", then try again.`,
    );
  }
}

/** Whether installing them would ask for a password, which only a process with a terminal can do. */
export function needsPassword(packages) {
  if (process.getuid?.() === 0 || missingPackages(packages).length === 0) return false;
  // A password that sudo remembers counts only on this terminal.
  return spawnSync('sudo', ['-n', '-k', 'true']).status === 1;
}

/** Whether this system's packages can be checked and installed here. */
export function hasApt() {
  return spawnSync('apt-get', ['--version']).status === 0;
}

/** Whether the system's sources have it, as far as its lists tell. With no lists yet, it may. */
export function mayOffer(name) {
  const knows = (wanted) => /^Filename:/m.test(spawnSync('apt-cache', ['show', wanted]).stdout ?? '');
  return knows(name) || !knows('bash');
}

function missingPackages(packages) {
  const query = spawnSync('dpkg-query', ['-W', '-f', '${Package} ${db:Status-Status}\n', ...packages], {
    encoding: 'utf8',
  });
  const states = new Set(query.stdout?.split('\n'));
  return packages.filter((name) => !states.has(`${name} installed`));
}

function aptGet(...args) {
  // Without a terminal, sudo must fail instead of waiting for a password.
  const sudo = process.getuid?.() === 0 ? [] : ['sudo', ...(process.stdin.isTTY ? [] : ['-n'])];
  const apt = ['apt-get', '-o', 'DPkg::Lock::Timeout=600', ...args];
  const [command, ...rest] = [...sudo, 'env', 'DEBIAN_FRONTEND=noninteractive', ...apt];
  return spawnSync(command, rest, { stdio: ['ignore', 2, 2] }).status === 0;
}
