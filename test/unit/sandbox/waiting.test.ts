import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { untilCancelled, withAbortListener, within, withTimer } from '../../../extension/sandbox/waiting';

const never = new Promise(() => {});
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a time limit leaves no timer behind, however the work ends', async () => {
  expect(await within(1000, Promise.resolve(1), 'Late.')).toBe(1);
  await expect(within(1000, Promise.reject(new Error('its own')), 'Late.')).rejects.toThrow('its own');
  expect(vi.getTimerCount()).toBe(0);
});

test('work that is late is given up, or told to end and waited for', async () => {
  let end;
  const work = new Promise((resolve) => (end = resolve));
  const outcomes = Promise.allSettled([
    within(1000, never, 'Late.'),
    withTimer(1000, () => end('ended'), work),
  ]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await outcomes).toMatchObject([
    { reason: { code: 'unavailable', message: 'Late.' } },
    { value: 'ended' },
  ]);
});

test('a listener hears of an abort before or during the work, and is then removed', async () => {
  const onAbort = vi.fn();
  const controller = new AbortController();
  await withAbortListener(controller.signal, onAbort, async () => undefined);
  expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
  await withAbortListener(controller.signal, onAbort, async () => controller.abort());
  expect(onAbort).toHaveBeenCalledTimes(1);
  await withAbortListener(controller.signal, onAbort, async () => undefined);
  expect(onAbort).toHaveBeenCalledTimes(2);
});

test('cancelling gives one of our errors, whatever the reason', async () => {
  await expect(untilCancelled(never, AbortSignal.abort('why'))).rejects.toMatchObject({
    code: 'cancelled',
    cause: 'why',
  });
});
