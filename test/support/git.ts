import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';

/** So that the settings of whoever runs the tests do not count. */
export const GIT_ENVIRONMENT = { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };

/** Runs a script on this computer, as the repository's owner would, and returns what it printed. */
export function here(cwd: string, script: string, env: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  return execFileSync('sh', ['-ec', script], {
    cwd,
    env: { ...Object.fromEntries(inherited), ...GIT_ENVIRONMENT, ...env },
    stdio: 'pipe',
  }).toString();
}

export const IDENTIFY = 'git config user.name Owner; git config user.email owner@sandpiper.invalid';
