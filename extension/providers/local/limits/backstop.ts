// The kernel's own ceiling on processes. It lies above the limit, so that the watchdog sees a storm cross that and
// ends it, instead of leaving a sandbox in which nothing more can start.
import { readFileSync } from 'node:fs';
import { release } from 'node:os';
import { findProgram } from '../../../host/programs';

export function processCeiling(limit: number): number {
  return limit + Math.max(128, Math.floor(limit / 4));
}

/**
 * What to put before the agent's command to set RLIMIT_NPROC, where that binds: never for root, and before Linux
 * 5.14 it would count all the user's processes, not only the sandbox's.
 */
export function rlimitPrefix(limit: number): string[] {
  const [major = 0, minor = 0] = release().split('.').map(Number);
  const prlimit = findProgram('prlimit', '/usr/bin:/bin');
  if (!prlimit || process.getuid?.() === 0 || major * 100 + minor < 514) return [];
  const inherited = /^Max processes +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1];
  return [prlimit, `--nproc=${Math.min(processCeiling(limit), Number(inherited ?? Infinity))}`, '--'];
}
