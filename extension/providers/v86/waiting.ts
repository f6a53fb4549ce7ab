import { SandpiperError } from '../../sandbox/errors';

export function reasonOf(signal: AbortSignal): SandpiperError {
  const cause: unknown = signal.reason;
  return cause instanceof SandpiperError ? cause : new SandpiperError('cancelled', 'Cancelled.', { cause });
}

/** Stops waiting when the signal aborts. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(reasonOf(signal));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export function within<T>(seconds: number, work: Promise<T>, message: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new SandpiperError('unavailable', message)), seconds * 1000);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
