import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Write } from '../../../../../extension/providers/v86/machine/protocol';
import { RelayedDrive } from '../../../../../extension/providers/v86/machine/relayed-drive';

const MB = 1 << 20;

/** Carries out each call at once, and answers a turn later. */
function slowStore(size: number) {
  const content = Buffer.alloc(size + MB);
  const calls: string[] = [];
  const later = <T>(answer: T) => new Promise<T>((resolve) => setImmediate(resolve, answer));
  const drive = new RelayedDrive(size, {
    read(offset, length) {
      calls.push('read');
      return later(Buffer.from(content.subarray(offset, offset + length)));
    },
    write(writes: Write[]) {
      calls.push('write');
      for (const { offset, bytes } of writes) content.set(bytes, offset);
      return later(undefined);
    },
    flush() {
      calls.push('flush');
      return later(undefined);
    },
  });
  return { content, calls, drive };
}

test('reads give the last write, and a flush leaves the store the same, whatever the order', async () => {
  const step = fc.record({
    fill: fc.option(fc.integer({ min: 1, max: 255 }), { freq: 2 }),
    offset: fc.nat(1500).map((sector) => sector * 512),
    length: fc.integer({ min: 1, max: 400 }).map((sectors) => sectors * 512),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 40, size: 'max' }), async (steps) => {
      const { drive, content } = slowStore(MB);
      const model = Buffer.from(content);
      for (const { fill, offset, length } of steps) {
        const expected = model.subarray(offset, offset + length);
        if (fill) drive.write(offset, expected.fill(fill));
        else expect(expected.equals(await drive.read(offset, length))).toBe(true);
      }
      await drive.flush();
      expect(content.equals(model)).toBe(true);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a write during a read is not hidden by the older answer', async () => {
  const { drive } = slowStore(MB);
  const reading = drive.read(0, 512);
  drive.write(4096, Buffer.alloc(512, 7));
  await reading;
  expect((await drive.read(4096, 512))[0]).toBe(7);
});

test('reading on through a file takes few messages', async () => {
  const { drive, calls } = slowStore(8 * MB);
  for (let offset = 0; offset < 8 * MB; offset += 4096) await drive.read(offset, 4096);
  expect(calls.length).toBeLessThanOrEqual(12);
});

test('the cache keeps what is recent, and no more', async () => {
  const { drive, calls } = slowStore(40 * MB);
  await drive.read(0, 40 * MB);
  calls.length = 0;
  await drive.read(39 * MB, 512);
  expect(calls).toEqual([]);
  await drive.read(0, 512);
  expect(calls).toEqual(['read']);
});

test('many small writes travel in few batches, all before the flush', async () => {
  const { drive, calls } = slowStore(MB);
  for (let sector = 0; sector < 1000; sector++) {
    drive.write(sector * 512, Buffer.alloc(512, 1));
    await Promise.resolve();
  }
  await drive.flush();
  expect(calls).toEqual([...Array(5).fill('write'), 'flush']);
});

test('writes wait once too much is unconfirmed, and go on when the store has caught up', async () => {
  const { drive } = slowStore(MB);
  const waits = Array.from({ length: 9 }, () => drive.write(0, Buffer.alloc(MB)));
  expect(waits.findIndex(Boolean)).toBe(8);
  await waits[8];
  expect(drive.write(0, Buffer.alloc(MB))).toBeUndefined();
});
