// A preset is one word on the list, for all the hosts of a registry.
import path from 'node:path';
import { inHome, npmSetting, pipSetting, settingsText } from '../../../../host/tool-settings';
import type { Environment } from '../../../../sandbox/provider';
import { entryFor, parseTarget } from '../../../contract/hosts';

interface Registry {
  hosts: string[];
  /** The addresses that the user's own tools are set to. */
  mirrors?: (environment: Environment) => (string | undefined)[];
  /** What points a sandbox's tools at a mirror. It then takes the place of the usual hosts. */
  variables?: (mirror: URL) => Record<string, string>;
}

const REGISTRIES: Record<string, Registry> = {
  npm: {
    hosts: ['registry.npmjs.org', 'registry.yarnpkg.com'],
    mirrors: (environment) => [npmSetting(environment, 'registry')],
    variables: ({ href }) => ({
      npm_config_registry: href,
      YARN_NPM_REGISTRY_SERVER: href,
      COREPACK_NPM_REGISTRY: href.replace(/\/$/, ''),
    }),
  },
  pypi: {
    hosts: ['pypi.org', 'files.pythonhosted.org'],
    mirrors: (environment) => [pipSetting(environment, 'index-url') ?? environment.UV_DEFAULT_INDEX],
    variables: ({ href, host, protocol }) => ({
      PIP_INDEX_URL: href,
      UV_DEFAULT_INDEX: href,
      ...(protocol === 'http:' && { PIP_TRUSTED_HOST: host }),
    }),
  },
  debian: {
    hosts: ['deb.debian.org', 'security.debian.org'],
    mirrors: () =>
      ['/etc/apt/sources.list', '/etc/apt/sources.list.d/debian.sources'].flatMap((file) =>
        found(file, /^(?:deb|URIs:)[^#\n]*?(https?:\/\/\S+\/debian(?:-security)?\/?)(?!\S)/gm),
      ),
  },
  github: {
    hosts: [
      ...['github.com', 'github.com:22', 'ssh.github.com', 'api.github.com', 'codeload.github.com'],
      '*.githubusercontent.com',
    ],
  },
  crates: {
    hosts: ['crates.io', 'index.crates.io', 'static.crates.io'],
    mirrors: (environment) =>
      found(
        path.join(environment.CARGO_HOME ?? inHome(environment, '.cargo'), 'config.toml'),
        /^\s*registry\s*=\s*["'](?:sparse\+)?([^"']+)/gm,
      ),
  },
  go: {
    hosts: ['proxy.golang.org', 'sum.golang.org'],
    mirrors: (environment) => {
      const folders = [inHome(environment, '.config'), inHome(environment, 'Library/Application Support')];
      const saved = [environment.XDG_CONFIG_HOME, environment.APPDATA, ...folders].flatMap((folder) =>
        found(folder && path.join(folder, 'go/env'), /^GOPROXY=(\S+)/gm),
      );
      return [(environment.GOPROXY ?? saved[0])?.split(/[,|]/)[0]];
    },
    variables: ({ href }) => ({ GOPROXY: href }),
  },
  maven: {
    hosts: ['repo.maven.apache.org', 'repo1.maven.org', 'plugins.gradle.org', 'plugins-artifacts.gradle.org'],
    mirrors: (environment) =>
      found(inHome(environment, '.m2/settings.xml'), /<!--[^]*?-->|<mirror>[^]*?<url>\s*([^<\s]+)/g),
  },
};

export interface Preset {
  name: string;
  /** Entries of the list. */
  hosts: string[];
  /** Those of them that the user has set up, and that may therefore be on a private network. */
  mirrors: string[];
  variables: Record<string, string>;
}

export function presetsFor(environment: Environment): Preset[] {
  return Object.entries(REGISTRIES).map(([name, registry]) => {
    const mirrors = (registry.mirrors?.(environment) ?? [])
      .flatMap((address) => mirrorAt(address ?? '') ?? [])
      .filter(({ entry }) => !registry.hosts.includes(entry));
    const variables = mirrors[0] && registry.variables?.(mirrors[0].url);
    const entries = [...new Set(mirrors.map(({ entry }) => entry))];
    const hosts = variables ? entries : [...registry.hosts, ...entries];
    return { name, hosts, mirrors: entries, variables: variables ?? {} };
  });
}

/** A login in its address stays on this computer. */
function mirrorAt(address: string): { url: URL; entry: string } | undefined {
  if (!/^https?:/i.test(address) || !URL.canParse(address)) return undefined;
  const url = Object.assign(new URL(address), { username: '', password: '', search: '' });
  const target = parseTarget(url.host, 443);
  return target && { url, entry: entryFor(target) };
}

function found(file: string | undefined, pattern: RegExp): (string | undefined)[] {
  return [...settingsText(file).matchAll(pattern)].map(([, address]) => address);
}
