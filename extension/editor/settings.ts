import * as vscode from 'vscode';
import { contributes } from '../../package.json';
import type { BootRequest } from '../client/api';
import type { Capability } from '../sandbox/capabilities';
import type { ProviderOptions } from '../sandbox/provider';
import type { SyncLimits, SyncMode } from '../sandbox/sync';

const MB = 1024 * 1024;

const DECLARED = new Map(
  contributes.configuration.flatMap((section) =>
    Object.entries(section.properties as Record<string, object>),
  ),
);

/**
 * A setting with a scope is the user's alone. VS Code drops a workspace's `"a.b.c": 1` for such a one,
 * but not its `"a.b": { "c": 1 }`, so those are read from the user's level only.
 */
function setting<T>(key: string): T | undefined {
  const id = `sandpiper.${key}`;
  const settings = vscode.workspace.getConfiguration();
  const workspaceMaySet = vscode.workspace.isTrusted && !('scope' in (DECLARED.get(id) ?? {}));
  const levels = settings.inspect<T>(id);
  return (workspaceMaySet ? settings.get<T>(id) : (levels?.globalValue ?? levels?.defaultValue)) ?? undefined;
}

export function defaultProvider(): string | undefined {
  return setting('defaultProvider');
}

export function isDisabled(provider: string): boolean {
  return setting<string[]>('disabledProviders')?.includes(provider) ?? false;
}

/** `sandpiper.PROVIDER.KEY`, for the keys that the manifest declares. An empty one is left to the provider. */
export function providerDefaults(provider: string): ProviderOptions {
  const prefix = `sandpiper.${provider}.`;
  const keys = [...DECLARED.keys()].filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
  return Object.fromEntries(
    keys.flatMap((key) => {
      const value = setting<ProviderOptions[string]>(`${provider}.${key}`);
      return value === undefined || value === '' ? [] : [[key, value]];
    }),
  );
}

export function defaultSyncMode(): SyncMode {
  const mode = setting<SyncMode | 'auto'>('sync.mode') ?? 'auto';
  if (mode !== 'auto') return mode;
  return vscode.workspace.isTrusted ? 'two-way' : 'review';
}

/** All that the settings say about a new sandbox. */
export function bootSettings(provider: string, folder: string | undefined, mode: SyncMode): BootRequest {
  const include = setting<string[]>('sync.include');
  return {
    provider,
    defaults: providerDefaults(provider),
    sync: folder === undefined ? undefined : { folder, mode, include, limits: syncLimits() },
    transport: setting('sync.transport'),
    disabledCapabilities: setting<Capability[]>('disabledCapabilities'),
    idleMinutes: setting('idleMinutes'),
  };
}

function syncLimits(): Partial<SyncLimits> {
  const limit = (name: keyof SyncLimits, key: string, unit = 1) => {
    const value = setting<number>(`sync.${key}`);
    return value === undefined ? {} : { [name]: value * unit };
  };
  return {
    ...limit('maxFileBytes', 'maxFileMB', MB),
    ...limit('maxFiles', 'maxFiles'),
    ...limit('maxDepth', 'maxDepth'),
    ...limit('maxTrashBytes', 'maxTrashMB', MB),
  };
}
