/** File times advance in ticks: of up to 10 ms on Linux, and 16 ms on Windows. */
export const TICK_MS = 20;
/** FAT and HFS+ keep only whole seconds, and an old BusyBox shows no more. */
const COARSE_TICK_MS = 2000 + TICK_MS;

interface Times {
  mtimeMs: number;
  ctimeMs: number;
}

export function hasCoarseTimes(times: Times): boolean {
  return times.ctimeMs % 1000 === 0;
}

/** `now` must have been read before `times`, from the same side's clock. */
export function isRacy(times: Times, now: number): boolean {
  const tick = hasCoarseTimes(times) ? COARSE_TICK_MS : TICK_MS;
  return now - times.ctimeMs < tick || Math.abs(now - times.mtimeMs) < tick;
}
