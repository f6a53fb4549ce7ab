import type { Operation } from '../../sandbox/provider';

/** A slow call as its client sees it. */
export type Task = Pick<Operation, 'signal' | 'progress'>;

const PROGRESS_INTERVAL_MS = 250;

/** Reports what `describe` says, for as long as `work` takes. */
export function withProgress<T>(
  task: Task,
  describe: () => string | undefined,
  work: Promise<T>,
): Promise<T> {
  const timer = setInterval(() => {
    const message = describe();
    if (message !== undefined) task.progress(message);
  }, PROGRESS_INTERVAL_MS);
  return work.finally(() => clearInterval(timer));
}

export function unattended(signal = new AbortController().signal): Task {
  return { signal, progress: () => undefined };
}
