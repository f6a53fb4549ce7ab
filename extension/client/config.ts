// The user's own defaults, which `sandpiper config` sets. They are kept beside the service's state, never in a folder.
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import type { ProviderOptions } from '../sandbox/provider';
import { sandpiperHome } from './home';
import { mistake, readObject } from './json-file';

/** Besides `provider`, each key is PROVIDER.OPTION. */
export type Config = ProviderOptions & { readonly provider?: string };

const FORMAT = 1;
const OPTION_KEY = /^([a-z\d]+)\.([a-z\d]+)$/i;

export const CONFIG_KEYS = '"provider", or a provider and its option, such as "container.image"';

export function readConfig(home = sandpiperHome()): Config {
  const file = fileIn(home);
  const { format = FORMAT, ...config } = readObject(file) ?? {};
  if (format !== FORMAT) throw mistake(file, 'it was written by a newer Sandpiper');
  for (const [key, value] of Object.entries(config)) {
    if (key !== 'provider' && !splitOptionKey(key)) throw mistake(file, `"${key}" is not ${CONFIG_KEYS}`);
    if (typeof value === 'object' || (key === 'provider' && typeof value !== 'string'))
      throw mistake(file, `"${key}" has a value of the wrong type`);
  }
  return config as Config;
}

/** Undefined removes the key. */
export async function changeConfig(key: string, value: Config[string] | undefined): Promise<void> {
  const home = sandpiperHome();
  const { writeFile } = await import('atomically');
  await mkdir(home, { recursive: true, mode: 0o700 });
  const text = JSON.stringify({ format: FORMAT, ...readConfig(home), [key]: value }, null, 2);
  await writeFile(fileIn(home), `${text}\n`, { mode: 0o600 });
}

export function splitOptionKey(key: string): { provider: string; option: string } | undefined {
  const [, provider, option] = OPTION_KEY.exec(key) ?? [];
  return provider && option ? { provider, option } : undefined;
}

export function optionsIn(config: Config, provider: string): ProviderOptions {
  return Object.fromEntries(
    Object.entries(config).flatMap(([key, value]) => {
      const parts = splitOptionKey(key);
      return parts?.provider === provider ? [[parts.option, value]] : [];
    }),
  );
}

function fileIn(home: string): string {
  return path.join(home, 'config.json');
}
