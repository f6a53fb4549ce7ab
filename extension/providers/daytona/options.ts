import * as z from 'zod';
import { parseOptions } from '../../sandbox/options';
import type { Environment, ProviderOptions } from '../../sandbox/provider';

const DEFAULT_API_URL = 'https://app.daytona.io/api';

/** Whether a key may be sent there. The address is stored, so it must hold no secret itself. */
export function isSafeAddress(address: string): boolean {
  if (!URL.canParse(address)) return false;
  const { protocol, hostname, username, password, search, hash } = new URL(address);
  const isLocal = ['localhost', '127.0.0.1', '[::1]'].includes(hostname) || hostname.endsWith('.localhost');
  return (
    (protocol === 'https:' || (protocol === 'http:' && isLocal)) && !(username || password || search || hash)
  );
}

const Options = z.strictObject({
  /** Empty stands for Daytona's default. */
  snapshot: z.string().trim().default(''),
  /** A region. Empty stands for DAYTONA_TARGET, or else the organization's default. */
  target: z.string().trim().default(''),
  /** Empty stands for DAYTONA_API_URL, or else Daytona's own. */
  apiUrl: z
    .string()
    .trim()
    .refine(
      (address) => address === '' || isSafeAddress(address),
      `give an https address such as ${DEFAULT_API_URL}, without a password or a query`,
    )
    .default(''),
  internet: z.boolean().default(false),
  /** How long it runs on once Sandpiper is out of touch. */
  autoStopMinutes: z.int().min(1).default(30),
});

export type DaytonaOptions = z.infer<typeof Options>;

export function apiUrlOf({ apiUrl = '' }: ProviderOptions, environment: Environment): string {
  return String(apiUrl).trim() || environment.DAYTONA_API_URL?.trim() || DEFAULT_API_URL;
}

export function daytonaOptions(given: ProviderOptions, environment: Environment): DaytonaOptions {
  const options = parseOptions('daytona', Options, given);
  return parseOptions('daytona', Options, {
    ...options,
    target: options.target || environment.DAYTONA_TARGET || '',
    apiUrl: apiUrlOf(options, environment),
  });
}
