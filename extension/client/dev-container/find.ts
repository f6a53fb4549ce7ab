// Where a folder describes its environment. Nothing is parsed here.
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import type { ProviderInfo } from '../api';

const MOST_SUBFOLDERS = 20;

const existing = (folder: string, files: string[]) =>
  files.filter((file) => existsSync(path.join(folder, file)));

/** In the specification's order of precedence. */
export function findDevContainers(folder: string): string[] {
  return existing(folder, [
    '.devcontainer/devcontainer.json',
    '.devcontainer.json',
    ...subfoldersOf(path.join(folder, '.devcontainer')).map(
      (name) => `.devcontainer/${name}/devcontainer.json`,
    ),
  ]);
}

export function findDockerfiles(folder: string): string[] {
  return existing(folder, ['Dockerfile', 'Containerfile']);
}

/** What is worth offering. A Dockerfile beside a dev container is usually meant for production. */
export function findDescriptions(folder: string): string[] {
  const found = findDevContainers(folder);
  return found.length > 0 ? found : findDockerfiles(folder);
}

export function isDockerfile(file: string): boolean {
  return !/\.jsonc?$/i.test(file);
}

/** The provider that the user has named, or else the first that can boot a dev container. */
export function providerForDevContainer(providers: readonly ProviderInfo[], named?: string): ProviderInfo {
  const able = providers.filter(({ takesDevContainers }) => takesDevContainers);
  const provider = able.find(({ id }) => id === (named ?? id));
  if (provider) return provider;
  if (able[0]) throw new SandpiperError('usage', `${named} cannot boot a dev container. Use ${able[0].id}.`);
  throw new SandpiperError(
    'unsupported',
    'The service that runs is too old to boot a dev container. Restart it with "sandpiper service stop".',
  );
}

function subfoldersOf(folder: string): string[] {
  try {
    if (!lstatSync(folder).isDirectory()) return [];
    const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return entries
      .map(({ name }) => name)
      .sort()
      .slice(0, MOST_SUBFOLDERS);
  } catch {
    return []; // It is missing, or the boot will report that it cannot be read.
  }
}
