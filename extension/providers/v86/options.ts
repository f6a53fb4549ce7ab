import path from 'node:path';
import * as z from 'zod';
import { parseOptions } from '../../sandbox/options';
import type { ProviderOptions } from '../../sandbox/provider';
import { DRIVE_BYTES } from './machine/protocol';

function isRelayUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password, hash } = new URL(text);
  return ['ws:', 'wss:'].includes(protocol) && username + password + hash === '';
}

const Options = z.strictObject({
  host: z.enum(['background', 'webview']).default('background'),
  memoryMB: z.int().min(128).max(2048).default(768),
  diskGB: z
    .int()
    .min(1)
    .max(DRIVE_BYTES / 2 ** 30)
    .default(4),
  /** Empty for the image that came with the installation. The service has no working folder to resolve against. */
  image: z
    .string()
    .refine((folder) => folder === '' || path.isAbsolute(folder), 'must be an absolute path')
    .default(''),
  /** Empty for no network card. */
  relayUrl: z
    .string()
    .refine(
      (url) => url === '' || isRelayUrl(url),
      'must be a ws: or wss: URL, with no user, password or fragment',
    )
    .default(''),
});

export function readOptions(given: ProviderOptions): z.infer<typeof Options> {
  return parseOptions('v86', Options, given);
}
