import * as z from 'zod';
import { parseOptions } from '../../sandbox/options';
import type { ProviderOptions } from '../../sandbox/provider';

export const DEFAULT_DOMAIN = 'e2b.app';

const Options = z.strictObject({
  template: z.string().trim().min(1).default('base'),
  /** How long it runs on after its last use. No plan allows more than a day. */
  lifetimeMinutes: z.int().min(1).max(1440).default(30),
  /** Empty stands for E2B_DOMAIN, or else E2B's own. */
  domain: z
    .string()
    .trim()
    .regex(/^([a-z\d][a-z\d.-]*(:\d+)?)?$/i, 'give a host name such as e2b.example.com, without "https://"')
    .default(''),
  internet: z.boolean().default(false),
  /** A private port wants a token in a header, which a browser cannot send. */
  publicPorts: z.boolean().default(false),
});

export type E2bOptions = z.infer<typeof Options>;

export function e2bOptions(given: ProviderOptions): E2bOptions {
  return parseOptions('e2b', Options, given);
}
