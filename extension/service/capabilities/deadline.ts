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
  const timer = setTimeout(() => stop.abort(late()), ms);
  const follow = () => stop.abort(outer.reason);
  outer.addEventListener('abort', follow);
  try {
    return await new Promise<T>((resolve, reject) => {
      stop.signal.addEventListener('abort', () => reject(stop.signal.reason as Error));
      work(stop.signal).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    outer.removeEventListener('abort', follow);
  }
}
