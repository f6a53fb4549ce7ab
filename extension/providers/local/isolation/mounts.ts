// What an isolated sandbox sees of this computer, as bubblewrap's arguments. It starts from an empty root.
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { findToolchains, isInside } from '../toolchains';

export const WORKSPACE = '/workspace';
export const HOME = '/home/sandpiper';

const SYSTEM = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/libx32',
  '/nix/store',
  '/gnu/store',
  '/snap',
];

/** /etc also holds keys, password hashes and registry tokens, so it is let in by name. */
const SETTINGS =
  /^(bash\.bashrc|bashrc|bash_completion(\.d)?|debian_version|fonts|inputrc|java(-.*)?|ld\.so\.(?!cache).*|ld-musl-.*|locale\.alias|localtime|magic|manpath\.config|mime\.types|nanorc|os-release|perl|protocols|python3.*|services|shells|terminfo|timezone|vim|vimrc)$/;
/** What a program may need merely to load. */
const LOADER_SETTINGS = ['/etc/alternatives', '/etc/ld.so.cache'];
/** Not its settings.xml, which holds passwords. */
const MAVEN = ['/etc/maven/m2.conf', '/etc/maven/logging', '/etc/m2.conf'];
const CERTIFICATES = [
  '/etc/ssl/certs',
  '/etc/ssl/cert.pem',
  '/etc/ssl/openssl.cnf',
  '/etc/ca-certificates',
  '/etc/crypto-policies',
  '/etc/pki/ca-trust',
  '/etc/pki/tls/openssl.cnf',
];

/** Where an installation that is shown whole may keep a registry's token. */
const CREDENTIALS = ['etc/npmrc', 'etc/gemrc', 'etc/gitconfig', 'etc/pip.conf', 'pip.conf', '.condarc'];

/** Writable, and kept in memory. */
export const SCRATCH_FOLDERS = ['/tmp', '/var/tmp', '/run', '/dev/shm'];

/** Each network namespace has its own. Names are answered on port 53, and connections taken on ports such as 443. */
export const LOWEST_PORT = '/proc/sys/net/ipv4/ip_unprivileged_port_start';

/** Bubblewrap copies the descriptor `lowestPort` into that setting, while it still has the right to. */
export function scratchMounts(bytes: number | undefined, lowestPort: number | undefined): string[] {
  const size = bytes ? ['--size', String(bytes)] : [];
  return [
    ...['--proc', '/proc', '--dev', '/dev'],
    ...(lowestPort === undefined ? [] : ['--file', `${lowestPort}`, LOWEST_PORT]),
    // Root may set most of the kernel's parameters without any capability.
    ...(process.getuid?.() === 0 ? readOnly('/proc/sys') : []),
    ...SCRATCH_FOLDERS.flatMap((folder) => [...size, '--tmpfs', folder]),
  ];
}

/** `toolchains` are the user's own paths that are to be shown. Each mount adds to the time of a start. */
export function hostMounts(toolchains: readonly string[], home: string, settings = settingFiles()): string[] {
  const system = SYSTEM.filter((folder) => existsSync(folder));
  const shown = shownPaths(toolchains, home);
  const homeIsInSystem =
    existsSync(home) && system.some((folder) => home !== folder && isInside(home, folder));
  return [
    ...system.flatMap((folder) =>
      lstatSync(folder).isSymbolicLink() ? ['--symlink', readlinkSync(folder), folder] : readOnly(folder),
    ),
    ...[...LOADER_SETTINGS, ...settings, ...shown].flatMap((location) => readOnly(location)),
    ...(homeIsInSystem ? ['--tmpfs', home, '--remount-ro', home] : []),
    ...[...credentialFiles(shown), ...rehashHooks(shown)].flatMap((file) => [
      '--dev-bind',
      '/dev/null',
      file,
    ]),
  ];
}

/** Tells whether a sandbox sees a file of this computer: both its name and, if that is a link, its target. */
export function visibility(toolchains: readonly string[], home: string): (file: string) => boolean {
  const shown = shownPaths(toolchains, home).flatMap((location) => [location, realpathSync(location)]);
  const isMounted = (file: string) => [...SYSTEM, ...shown].some((folder) => isInside(file, folder));
  return (file) => isMounted(file) && isMounted(realpathSync(file));
}

function settingFiles(): string[] {
  const names = readdirSync('/etc').filter((name) => SETTINGS.test(name));
  return [...names.map((name) => `/etc/${name}`), ...MAVEN, ...CERTIFICATES];
}

function shownPaths(toolchains: readonly string[], home: string): string[] {
  return outermost([...toolchains, ...runtimePaths(home)]).filter(
    // A mount point inside a folder that the sandbox can write could be swapped for a link.
    (location) => ![...SYSTEM, WORKSPACE, HOME].some((folder) => isInside(location, folder)),
  );
}

export function readOnly(location: string, seenAs = location): string[] {
  return ['--ro-bind-try', location, seenAs];
}

/** What the agent itself runs on. Electron needs the files beside it. */
function runtimePaths(home: string): string[] {
  const folder = path.dirname(process.execPath);
  return [process.versions.electron ? folder : process.execPath, ...findToolchains(folder, home).paths];
}

function outermost(locations: string[]): string[] {
  const unique = [...new Set(locations)];
  return unique.filter(
    (location) => !unique.some((other) => other !== location && isInside(location, other)),
  );
}

/** Looks in the system's prefixes, and in each version that a version manager holds. */
function credentialFiles(shown: string[]): string[] {
  const stores = shown.filter((folder) => ['versions', 'installs'].includes(path.basename(folder)));
  const versions = stores.flatMap(subfolders);
  const prefixes = ['/usr', '/usr/local', ...versions, ...versions.flatMap(subfolders)];
  const files = prefixes.flatMap((prefix) => CREDENTIALS.map((name) => path.join(prefix, name)));
  // One that is reached through a link is covered where it really is, or is not shown at all.
  return files.filter((file) => existsSync(file) && !isThroughLink(file, stores));
}

/** After each install, pyenv would rewrite its shims, and make pip fail because they are read-only. */
function rehashHooks(shown: string[]): string[] {
  return shown
    .filter((folder) => path.basename(folder) === 'pyenv.d')
    .map((folder) => path.join(folder, 'exec/pip-rehash.bash'))
    .filter((hook) => lstatSync(hook, { throwIfNoEntry: false })?.isFile());
}

function isThroughLink(file: string, stores: string[]): boolean {
  const mount = stores.find((store) => isInside(file, store)) ?? '/usr';
  return realpathSync(file) !== path.join(realpathSync(mount), path.relative(mount, file));
}

function subfolders(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => path.join(folder, name));
  } catch {
    return []; // What cannot be listed here cannot be listed inside.
  }
}
