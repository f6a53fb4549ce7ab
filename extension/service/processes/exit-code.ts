import type { ProcessEnd } from '../../sandbox/process';

const SIGKILL = 9;

/** As a shell would give it. */
export function exitCodeOf(end: Exclude<ProcessEnd, { kind: 'lost' }>): number {
  return end.kind === 'exit' ? end.code : 128 + (end.number ?? SIGKILL);
}
