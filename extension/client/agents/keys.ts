// Which of the user's keys an agent gets as secrets, and for which hosts.
import { SandpiperError } from '../../sandbox/errors';
import type { Environment } from '../../sandbox/provider';
import type { BootRequest } from '../api';
import type { Preset } from './presets';

type Credentials = Required<Pick<BootRequest, 'secrets' | 'variables'>>;

/** Each of the preset's keys that `environment` has. One that is meant for a gateway goes only there. */
export function credentialsFor({ keys }: Preset, environment: Environment): Credentials {
  const credentials: Credentials = { secrets: [], variables: {} };
  for (const [name, key] of Object.entries(keys)) {
    const { urlVariable } = key;
    const value = environment[name];
    if (!value) continue;
    credentials.secrets.push({ name, value, hosts: hostsFor(key, environment) });
    const url = urlVariable && environment[urlVariable];
    if (url) credentials.variables[urlVariable] = url;
  }
  return credentials;
}

export function hostsFor(key: Preset['keys'][string], environment: Environment): string[] {
  const given = key.urlVariable && environment[key.urlVariable];
  if (!given) return key.hosts;
  const url = /^https?:/i.test(given) && URL.canParse(given) ? new URL(given) : undefined;
  // The value is not shown: it may hold a password.
  if (!url || url.username || url.password)
    throw new SandpiperError('usage', `${key.urlVariable} must be an http or https URL without a login.`);
  return [url.host];
}

export function lacksKey({ keys }: Preset, environment: Environment): boolean {
  const names = Object.keys(keys);
  return names.length > 0 && !names.some((name) => environment[name]);
}
