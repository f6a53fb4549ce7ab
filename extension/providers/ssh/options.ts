import * as z from 'zod';
import { parseOptions } from '../../sandbox/options';
import type { ProviderOptions } from '../../sandbox/provider';

/** A ProxyCommand hands the host and the user to a shell, so neither may hold its syntax or look like an option. */
const DESTINATION = /^((ssh:\/\/)?(\w[\w.+-]*@)*([\w:][\w.:+-]*|\[[a-f\d:.]+\](:\d+)?))?$/i;

const Options = z.strictObject({
  /** Empty until it is chosen. */
  host: z
    .string()
    .trim()
    .max(500)
    .regex(DESTINATION, 'give a Host of your SSH configuration, USER@HOST or ssh://USER@HOST:PORT')
    .default(''),
  /** Absolute, or relative to the home folder there. Empty stands for a new one, which goes with the sandbox. */
  folder: z
    .string()
    .max(1000)
    .regex(/^\P{Cc}*$/u, 'give a path without control characters')
    .default(''),
});

export type SshOptions = z.infer<typeof Options>;

export function sshOptions(given: ProviderOptions): SshOptions {
  return parseOptions('ssh', Options, given);
}
