import { homedir } from 'node:os';
import path from 'node:path';
import envPaths from 'env-paths';
import { homeDespiteSnaps } from './snap';

/** Where the service keeps its state. */
export function sandpiperHome(platform = process.platform, env = process.env): string {
  if (env.SANDPIPER_HOME) return path.resolve(env.SANDPIPER_HOME);
  return path.resolve(
    platform === 'linux' ? homeDespiteSnaps(env, homedir()) : envPaths('sandpiper', { suffix: '' }).data,
  );
}
