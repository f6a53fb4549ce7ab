import type { Operation } from '../sandbox/provider';

/** A slow call as its client sees it. */
export type Task = Pick<Operation, 'signal' | 'progress'>;

export function unattended(signal = new AbortController().signal): Task {
  return { signal, progress: () => undefined };
}

/** Stops waiting when the signal aborts. The work itself goes on, and its outcome is dropped. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
