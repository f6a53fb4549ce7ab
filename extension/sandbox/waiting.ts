/** Returns when the work has settled either way, or the time is up. */
export async function atMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise((resolve) => (timer = setTimeout(resolve, milliseconds)));
  await Promise.race([work.catch(() => undefined), timeUp]);
  clearTimeout(timer);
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
