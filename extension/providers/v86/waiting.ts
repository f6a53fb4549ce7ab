import { SandpiperError } from '../../sandbox/errors';
import { untilAborted } from '../../sandbox/waiting';

export function reasonOf(signal: AbortSignal): SandpiperError {
  const cause: unknown = signal.reason;
  return cause instanceof SandpiperError ? cause : new SandpiperError('cancelled', 'Cancelled.', { cause });
}

/** Like `untilAborted`, with one of our errors whatever the signal's reason. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return untilAborted(work, signal).catch((error: unknown) => {
    throw signal.aborted && error === signal.reason ? reasonOf(signal) : error;
  });
}

export function within<T>(seconds: number, work: Promise<T>, message: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new SandpiperError('unavailable', message)), seconds * 1000);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
