import path from 'node:path';
import { SandpiperError } from '../../../sandbox/errors';
import { isSameName } from '../../../sandbox/text';
import type { ExtraFolder } from '../../contract/record';
import type { BootRequest, BootResolvers } from './boot-request';

/** What lies beside the workspace already, with one provider or another. */
const TAKEN =
  /^(bin|boot|canary|dev|etc|gnu|home|lib(32|64|x32)?|media|mnt|nix|opt|proc|root|run|sbin|snap|srv|staging|sys|tmp|usr|var|workspace)$/i;

/** Gives each its real path, and the name that it has beside the workspace. */
export async function resolveExtraFolders(
  given: BootRequest['extraFolders'],
  resolve: BootResolvers['folder'],
): Promise<ExtraFolder[] | undefined> {
  const resolved: ExtraFolder[] = [];
  for (const { folder, name = path.basename(folder) } of given ?? []) {
    const real = await resolve(folder);
    const isTaken = TAKEN.test(name) || resolved.some((other) => isSameName(other.name, name));
    if (isTaken || !/^\w[\w.-]{0,63}$/.test(name)) {
      throw new SandpiperError(
        'usage',
        `${folder} cannot be called ${JSON.stringify(name)} in the sandbox, because that name ` +
          `${isTaken ? 'is taken' : 'has more than letters, digits, dots and dashes'}. Give it another, as FOLDER=NAME.`,
      );
    }
    resolved.push({ folder: real, name });
  }
  return resolved.length > 0 ? resolved : undefined;
}
