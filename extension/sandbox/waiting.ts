import { type ErrorCode, SandpiperError } from './errors';

/** Returns when the work has settled either way, or the time is up. */
export async function atMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise((resolve) => (timer = setTimeout(resolve, milliseconds)));
  await Promise.race([work.catch(() => undefined), timeUp]);
  clearTimeout(timer);
}

/**
 * Runs work under a signal that aborts after `ms`, or with `outer`. It then rejects at once, because a provider
 * that hangs may not heed the signal either.
 */
export async function withDeadline<T>(
  ms: number,
  late: () => Error,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  outer.throwIfAborted();
  const stop = new AbortController();
  const follow = () => stop.abort(outer.reason);
  const expire = () => stop.abort(late());
  return withAbortListener(outer, follow, () =>
    withTimer(ms, expire, untilAborted(work(stop.signal), stop.signal)),
  );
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

/** Lets any number of callers wait for the next change. */
export class NextChange {
  private next: Promise<void> | undefined;
  private resolve: (() => void) | undefined;

  wait(): Promise<void> {
    return (this.next ??= new Promise((resolve) => (this.resolve = resolve)));
  }

  announce(): void {
    this.resolve?.();
    this.next = this.resolve = undefined;
  }
}

/** Waits for the work. If that takes too long, it calls `onLate`, which should make the work end. */
export async function withTimer<T>(milliseconds: number, onLate: () => void, work: Promise<T>): Promise<T> {
  const timer = setTimeout(onLate, milliseconds);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
  }
}

/** Runs the work. If the signal has aborted or does so meanwhile, it calls `onAbort`, which should make the work end. */
export async function withAbortListener<T>(
  signal: AbortSignal | undefined,
  onAbort: () => void,
  work: () => Promise<T>,
): Promise<T> {
  if (signal?.aborted) onAbort();
  signal?.addEventListener('abort', onAbort);
  try {
    return await work();
  } finally {
    signal?.removeEventListener('abort', onAbort);
  }
}

/** Stops waiting, with this error, when the time is up. The work itself goes on, and its outcome is dropped. */
export function within<T>(
  milliseconds: number,
  work: Promise<T>,
  message: string,
  code: ErrorCode = 'unavailable',
): Promise<T> {
  return new Promise((resolve, reject) => {
    withTimer(milliseconds, () => reject(new SandpiperError(code, message)), work).then(resolve, reject);
  });
}

/** Why a signal aborted, as one of our errors. */
export function cancellationOf(signal: AbortSignal): SandpiperError {
  const cause: unknown = signal.reason;
  return cause instanceof SandpiperError ? cause : new SandpiperError('cancelled', 'Cancelled.', { cause });
}

/** Like `untilAborted`, with one of our errors whatever the signal's reason. */
export function untilCancelled<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return untilAborted(work, signal).catch((error: unknown) => {
    throw signal.aborted && error === signal.reason ? cancellationOf(signal) : error;
  });
}
