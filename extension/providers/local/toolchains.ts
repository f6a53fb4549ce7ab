// Which of the user's own folders a sandbox needs to run what is on their PATH. Everything here is a list of
// what to let in, so a credential file beside a toolchain stays out without anyone having to know its name.
import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import path from 'node:path';
import { searchFolders } from '../../host/programs';

export interface Toolchains {
  /** Files and folders to show, read-only, where they are. */
  paths: string[];
  /** Tells version managers where they live, since the sandbox's home is not the user's. */
  variables: Record<string, string>;
}

interface Manager {
  /** The name of its folder. */
  name: string;
  /** Relative to that folder. */
  parts: string[];
  variables?: Record<string, string>;
}

const SYSTEM_PROGRAMS = /^(\/usr)?\/s?bin$/;

const SHIMMED = ['bin', 'shims', 'libexec', 'plugins', 'versions', 'version'];

const MANAGERS: Manager[] = [
  { name: '.pyenv', parts: [...SHIMMED, 'pyenv.d'], variables: { PYENV_ROOT: '.' } },
  { name: '.rbenv', parts: [...SHIMMED, 'rbenv.d'], variables: { RBENV_ROOT: '.' } },
  { name: '.nodenv', parts: [...SHIMMED, 'nodenv.d'], variables: { NODENV_ROOT: '.' } },
  { name: '.asdf', parts: ['bin', 'lib', 'shims', 'plugins', 'installs'], variables: { ASDF_DATA_DIR: '.' } },
  { name: '.volta', parts: ['bin', 'tools', 'layout.v3', 'layout.v4'], variables: { VOLTA_HOME: '.' } },
  {
    name: '.cargo',
    // rustup runs nothing unless update-hashes is there, or can be made.
    parts: ['../.rustup/toolchains', '../.rustup/settings.toml', '../.rustup/update-hashes'],
    variables: { RUSTUP_HOME: '../.rustup' },
  },
  { name: '.local', parts: ['share/uv/python', 'share/uv/tools', 'share/pipx/venvs', 'pipx/venvs'] },
  { name: '.linuxbrew', parts: ['Cellar', 'opt', 'share'] },
];

/** What a program in PREFIX/bin may need of PREFIX. Not `etc`, where npm and its like keep tokens. */
const PREFIX_PARTS = ['bin', 'lib', 'lib64', 'libexec', 'include', 'pyvenv.cfg'];

/** More of PREFIX, for an installation that the first name gives away. */
const INSTALLATIONS = [
  ['pkg/tool', 'pkg/include', 'src', 'go.env', 'VERSION'],
  ['lib/modules', 'conf', 'release', 'jmods'],
  ['conda-meta', 'share', 'ssl/cacert.pem'],
];

export function findToolchains(searchPath: string | undefined, home: string): Toolchains {
  const paths = new Set<string>();
  const variables: Record<string, string> = {};
  const onPath = searchFolders(searchPath).filter((folder) => !SYSTEM_PROGRAMS.test(folder));
  for (const folder of new Set([...onPath, ...onPath.flatMap(linkedFolders)])) {
    const prefix = path.resolve(folder, '..');
    // ~/bin holds personal scripts, and what lies beside it is no toolchain.
    if (!['bin', 'shims'].includes(path.basename(folder)) || isInside(home, prefix) || !existsSync(folder))
      continue;

    const manager = MANAGERS.find(({ name }) => name === path.basename(prefix));
    const installed = INSTALLATIONS.filter(([marker = '']) => existsSync(path.join(prefix, marker)));
    for (const part of [...PREFIX_PARTS, ...installed.flat(), ...(manager?.parts ?? [])]) {
      paths.add(path.join(prefix, part));
    }
    for (const [name, place] of Object.entries(manager?.variables ?? {})) {
      if (existsSync(path.join(prefix, place))) variables[name] ??= path.join(prefix, place);
    }
  }
  return { paths: [...paths].filter((found) => existsSync(found)), variables };
}

/** Where a folder's links lead, as /usr/local/bin/node does to /opt/node/bin. */
function linkedFolders(folder: string): string[] {
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return links.map(({ name }) => path.resolve(folder, readlinkSync(path.join(folder, name)), '..'));
  } catch {
    return []; // A PATH often names folders that are not there.
  }
}

export function isInside(location: string, folder: string): boolean {
  return location === folder || location.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}
