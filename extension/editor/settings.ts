import path from 'node:path';
import * as vscode from 'vscode';
import type { BootRequest } from '../client/api';
import { AUTO, DEFAULT_PROVIDER } from '../client/auto-provider';
import { readConfig } from '../client/config';
import type { ProviderWishes } from '../client/confined-provider';
import { extraFoldersFrom } from '../client/extra-folders';
import type { Capability } from '../sandbox/capabilities';
import { pathInside } from '../sandbox/local-path';
import type { ProviderOptions } from '../sandbox/provider';
import type { SyncLimits, SyncMode } from '../sandbox/sync';

const MB = 1024 * 1024;

interface Declaration {
  scope?: string;
  default?: unknown;
}

export interface Manifest {
  version: string;
  contributes: { configuration: { properties: Record<string, Declaration> }[] };
}

export class Settings {
  private readonly declared: Map<string, Declaration>;

  constructor({ contributes }: Manifest) {
    this.declared = new Map(
      contributes.configuration.flatMap(({ properties }) => Object.entries(properties)),
    );
  }

  /** For tasks, agents and other extensions, which may count on what the default machine has. */
  get defaultProvider(): string {
    return this.chosenProvider ?? DEFAULT_PROVIDER;
  }

  /** For the picker and the terminal profile. */
  get providerForPeople(): string {
    return this.chosenProvider ?? AUTO;
  }

  get disabledProviders(): string[] {
    return this.get<string[]>('disabledProviders') ?? [];
  }

  get providerWishes(): ProviderWishes {
    return { never: this.disabledProviders, optionsOf: (provider) => this.providerChoices(provider) };
  }

  get syncMode(): SyncMode {
    const mode = this.get<SyncMode | 'auto'>('sync.mode') ?? 'auto';
    if (mode !== 'auto') return mode;
    return vscode.workspace.isTrusted ? 'two-way' : 'review';
  }

  isDisabled(provider: string): boolean {
    return this.disabledProviders.includes(provider);
  }

  /** `sandpiper.PROVIDER.KEY`, for the keys that the manifest declares. An empty one is left to the provider. */
  providerDefaults(provider: string): ProviderOptions {
    const prefix = `sandpiper.${provider}.`;
    const keys = [...this.declared.keys()]
      .filter((id) => id.startsWith(prefix))
      .map((id) => id.slice(prefix.length));
    return Object.fromEntries(
      keys.flatMap((key) => {
        const value = this.get<ProviderOptions[string]>(`${provider}.${key}`);
        return value === undefined || value === '' ? [] : [[key, value]];
      }),
    );
  }

  /** Those that the user has changed. An older service would refuse an option that it does not know. */
  providerChoices(provider: string): ProviderOptions {
    return Object.fromEntries(
      Object.entries(this.providerDefaults(provider)).filter(
        ([key, value]) => value !== this.declared.get(`sandpiper.${provider}.${key}`)?.default,
      ),
    );
  }

  /** All that the settings say about a new sandbox. */
  bootRequest(provider: string, folder: string | undefined, mode = this.syncMode): BootRequest {
    return {
      ...this.sandboxDefaults(folder, mode),
      provider,
      defaults: this.providerChoices(provider),
      allowedHosts: this.get<string[]>('network.allow'),
    };
  }

  /** The same, but for where it runs and what it may reach. */
  sandboxDefaults(folder: string | undefined, mode = this.syncMode): BootRequest {
    const include = this.get<string[]>('sync.include');
    return {
      sync: folder === undefined ? undefined : { folder, mode, include, limits: this.syncLimits() },
      extraFolders: folder === undefined ? undefined : this.extraFoldersOf(folder),
      transport: this.get('sync.transport'),
      disabledCapabilities: this.get<Capability[]>('disabledCapabilities'),
      variables: this.get<Record<string, string>>('variables'),
      idleMinutes: this.get('idleMinutes'),
    };
  }

  private get chosenProvider(): string | undefined {
    return this.get<string>('defaultProvider') || readConfig().provider;
  }

  private extraFoldersOf(folder: string): BootRequest['extraFolders'] {
    const byProject = Object.entries(this.get<Record<string, string[]>>('sync.readOnlyFolders') ?? {});
    const own = byProject.filter(
      ([project]) => path.isAbsolute(project) && pathInside(project, folder) === '',
    );
    return extraFoldersFrom(
      own.flatMap(([, folders]) => folders),
      folder,
    );
  }

  private syncLimits(): SyncLimits {
    const limit = (key: string) => Number(this.get(`sync.${key}`));
    return {
      maxFileBytes: limit('maxFileMB') * MB,
      maxFiles: limit('maxFiles'),
      maxDepth: limit('maxDepth'),
      maxTrashBytes: limit('maxTrashMB') * MB,
    };
  }

  /**
   * A setting with a scope is the user's alone. VS Code drops a workspace's `"a.b.c": 1` for such a one,
   * but not its `"a.b": { "c": 1 }`, so those are read from the user's level only.
   */
  private get<T>(key: string): T | undefined {
    const id = `sandpiper.${key}`;
    const settings = vscode.workspace.getConfiguration();
    if (vscode.workspace.isTrusted && !this.declared.get(id)?.scope) return settings.get<T>(id) ?? undefined;
    const levels = settings.inspect<T>(id);
    return levels?.globalValue ?? levels?.defaultValue ?? undefined;
  }
}
