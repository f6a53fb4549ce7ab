import { hasCode } from '../sandbox/errors';

export const EXIT = { done: 0, failed: 1, usage: 2, decision: 3, interrupted: 130 } as const;

export function exitCodeFor(error: unknown): number {
  if (hasCode(error, 'usage')) return EXIT.usage;
  return hasCode(error, 'cancelled') ? EXIT.interrupted : EXIT.failed;
}
