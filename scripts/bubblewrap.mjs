// Puts bubblewrap into a build, for computers that have none. It comes from this system's apt archive, with the
// loader and the libraries that it was linked to, so that it runs on any distribution.
import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { findProgram } from './programs.mjs';

const ARCHITECTURES = {
  x64: { debian: 'amd64', loader: 'ld-linux-x86-64.so.2' },
  arm64: { debian: 'arm64', loader: 'ld-linux-aarch64.so.1' },
};

/** The file to take from each package. */
const FILES = {
  bubblewrap: 'bwrap',
  libc6: 'libc.so.6',
  libcap2: 'libcap.so.2',
  libselinux1: 'libselinux.so.1',
  'libpcre2-8-0': 'libpcre2-8.so.0',
};

/** A first start waits for this, also where there is no network. */
const IMPATIENT = ['-qq', '-o', 'Acquire::Retries=1', '-o', 'Acquire::http::Timeout=10'];

/** For a build that is to run on this computer. It throws only if that leaves the computer with no bubblewrap. */
export function addBubblewrapForThisComputer(dist) {
  if (process.platform !== 'linux') return;
  try {
    addBubblewrap(dist, process.arch);
  } catch (error) {
    if (findProgram('bwrap')) return console.error(`${error.message}\nThis system's own will be used.`);
    throw new Error(
      `${error.message}\nTo isolate "local", install the package "bubblewrap" with your package manager.`,
      { cause: error },
    );
  }
}

/** For a package, which gets the newest bubblewrap for its own target, or none if that is not Linux. */
export function addBubblewrapForTarget(dist, target) {
  const [platform, architecture] = target.split('-');
  rmSync(path.join(dist, 'bubblewrap'), { recursive: true, force: true });
  if (platform === 'linux') addBubblewrap(dist, architecture, { newest: true });
}

function addBubblewrap(dist, architecture, { newest = false } = {}) {
  const { debian, loader } = ARCHITECTURES[architecture] ?? {};
  if (!debian || !findProgram('apt-get')) {
    throw new Error(
      `Bubblewrap for ${architecture} cannot be added here: that needs apt, as on Debian, and x64 or arm64.`,
    );
  }
  const scratch = mkdtempSync(path.join(tmpdir(), 'sandpiper-bubblewrap-'));
  const target = path.join(dist, 'bubblewrap', architecture);
  const draft = `${target}-${process.pid}`;
  try {
    const debs = (!newest && downloadAsListed(scratch)) || downloadNewest(scratch, debian);
    const root = path.join(scratch, 'root');
    for (const deb of debs) run('dpkg-deb', ['--extract', deb, root]);
    const unpacked = readdirSync(root, { recursive: true }).filter((file) =>
      /^(usr\/)?(bin|lib)\//.test(file),
    );
    const locate = (name) => {
      const file = unpacked
        .filter((one) => path.basename(one) === name)
        .sort((a, b) => b.length - a.length)[0];
      if (!file) throw new Error(`The packages have no ${name}`);
      return path.join(root, file);
    };
    mkdirSync(draft, { recursive: true });
    for (const name of Object.values(FILES)) copyFileSync(locate(name), path.join(draft, name));
    copyFileSync(locate(loader), path.join(draft, 'ld.so'));
    writeFileSync(path.join(draft, 'NOTICES.txt'), noticesFor(debs, root));
    rmSync(target, { recursive: true, force: true });
    renameSync(draft, target);
  } catch (error) {
    const reason = String(error.stderr || error.message)
      .trim()
      .split('\n')
      .at(-1);
    throw new Error(`Could not fetch bubblewrap for ${architecture}: ${reason}`, { cause: error });
  } finally {
    for (const folder of [scratch, draft]) rmSync(folder, { recursive: true, force: true });
  }
}

/** With the lists that the system has, which takes a second. Undefined if they are missing or out of date. */
function downloadAsListed(scratch) {
  try {
    return download(path.join(scratch, 'listed'), []);
  } catch {
    return undefined;
  }
}

/** With lists of its own, from the system's sources. It needs no root, and changes nothing on the system. */
function downloadNewest(scratch, architecture) {
  const at = (name) => path.join(scratch, name);
  mkdirSync(at('lists/partial'), { recursive: true });
  writeFileSync(at('status'), '');
  writeFileSync(at('hooks.conf'), '#clear APT::Update;\n#clear APT::Architectures;\n');
  const settings = Object.entries({
    'APT::Architecture': architecture,
    'APT::Architectures': architecture,
    'Acquire::Languages': 'none',
    'Dir::Cache': scratch,
    'Dir::State::lists': at('lists'),
    'Dir::State::status': at('status'),
  }).flatMap(([name, value]) => ['-o', `${name}=${value}`]);
  const options = ['-c', at('hooks.conf'), ...settings];
  try {
    run('apt-get', [...options, ...IMPATIENT, 'update']);
  } catch {
    // An update fails if any one source does, which need not be the source of these packages.
  }
  return download(at('newest'), options);
}

function download(folder, options) {
  mkdirSync(folder);
  run('apt-get', [...options, ...IMPATIENT, 'download', ...Object.keys(FILES)], folder);
  return readdirSync(folder).map((name) => path.join(folder, name));
}

function noticesFor(debs, root) {
  const system = /^PRETTY_NAME="?([^"\n]*)/m.exec(readFileSync('/etc/os-release', 'utf8'))?.[1];
  const introduction =
    `These files are unchanged parts of the packages below, from ${system}. "ld.so" is libc6's loader.\n` +
    'Sandpiper runs them as a separate program. The command beside each package fetches its source there,\n' +
    'and Debian keeps the source of its older versions at https://snapshot.debian.org/.';
  const packages = debs.map((deb) => {
    const format = '${Package} ${Version} ${Architecture} ${source:Package}=${source:Version}';
    const [name, version, architecture, source] = run('dpkg-deb', [
      '--show',
      `--showformat=${format}`,
      deb,
    ]).split(' ');
    const copyright = readFileSync(path.join(root, 'usr/share/doc', name, 'copyright'), 'utf8');
    return `${name} ${version} (${architecture}): apt-get source ${source}\n\n${copyright}`;
  });
  // Copyright files only point to the common licences.
  const common = new Set(packages.join().match(/\/usr\/share\/common-licenses\/[\w.-]*\w/g));
  const licences = [...common].filter(existsSync).map((file) => `${file}\n\n${readFileSync(file, 'utf8')}`);
  return [introduction, ...packages, ...licences].join(`\n\n${'='.repeat(80)}\n`);
}

function run(program, args, cwd) {
  return execFileSync(program, args, {
    cwd,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: 120_000,
  });
}
