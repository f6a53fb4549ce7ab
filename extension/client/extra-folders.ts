import path from 'node:path';
import type { BootRequest } from './api';
import type { ServiceClient } from './service-client';

/** Each is `FOLDER` or `FOLDER=NAME`, and a relative one starts at `base`. */
export function extraFoldersFrom(
  given: readonly string[] | undefined,
  base: string,
): BootRequest['extraFolders'] {
  if (!given?.length) return undefined;
  return given.map((text) => {
    const [, folder = text, name] = /^(.+)=([^=/\\]+)$/s.exec(text) ?? [];
    return { folder: path.resolve(base, folder), name };
  });
}

/** An older service would silently boot without them. It lacks `names` too, so that call fails with advice to restart it. */
export async function requireExtraFolders(
  call: ServiceClient['call'],
  { extraFolders }: BootRequest,
): Promise<void> {
  if (extraFolders?.[0]) await call.names({ folder: extraFolders[0].folder });
}
