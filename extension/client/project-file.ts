// What a folder says about its own sandbox. The folder is not trusted, so all of it is a suggestion that can
// only make things stricter, or that applies inside the sandbox.
import path from 'node:path';
import type { ProviderOptions } from '../sandbox/provider';
import { SYNC_MODES, type SyncMode } from '../sandbox/sync';
import type { ProviderInfo } from './api';
import { mistake, readObject } from './json-file';

export const PROJECT_FILE = '.sandpiper.json';
export const PROJECT_KEYS = ['provider', 'image', 'template', 'syncMode', 'setup'] as const;

export type Project = Partial<Record<(typeof PROJECT_KEYS)[number], string>> & { syncMode?: SyncMode };

export function readProject(folder: string): Project {
  const file = path.join(folder, PROJECT_FILE);
  const { $schema, ...given } = readObject(file) ?? {};
  for (const [key, value] of Object.entries(given)) {
    if (!PROJECT_KEYS.some((known) => known === key)) {
      throw mistake(file, `"${key}" is not one of ${PROJECT_KEYS.join(', ')}`);
    }
    if (typeof value !== 'string' || !/^\P{C}+$/u.test(value))
      throw mistake(file, `"${key}" must be one line of text`);
    if (key === 'syncMode' && !SYNC_MODES.some((mode) => mode === value)) {
      throw mistake(file, `"syncMode" must be one of ${SYNC_MODES.join(', ')}`);
    }
  }
  return given;
}

export function projectOptions(project: Project, provider: ProviderInfo): ProviderOptions {
  if ((project.provider ?? provider.id) !== provider.id) return {};
  const chosen = (['image', 'template'] as const).flatMap((key) => {
    const [option, value] = [provider.projectOptions?.[key], project[key]];
    return option && value ? [[option, value] as const] : [];
  });
  return Object.fromEntries(chosen);
}

/** The modes are listed from the most open to the strictest. */
export function stricterMode(mode: SyncMode, { syncMode = mode }: Project): SyncMode {
  return SYNC_MODES.indexOf(syncMode) > SYNC_MODES.indexOf(mode) ? syncMode : mode;
}

/** The folder's set-up command runs only in an isolated sandbox. */
export function describeSkippedSetup(sandbox: string): string {
  return `The set-up command of ${PROJECT_FILE} was not run, because ${sandbox} is not isolated.`;
}
