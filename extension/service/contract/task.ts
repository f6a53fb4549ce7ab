import type { Operation } from '../../sandbox/provider';

/** A slow call as its client sees it. */
export type Task = Pick<Operation, 'signal' | 'progress'>;

export function unattended(signal = new AbortController().signal): Task {
  return { signal, progress: () => undefined };
}
