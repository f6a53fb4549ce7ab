import { readFileSync, statSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createDisk, Disks } from '../../../../extension/providers/v86/disk';
import { temporaryFolder } from '../../../support/folders';
import { DISK_FULL, spyOnFiles } from '../../../support/v86';

const BYTES = 16 << 20;

async function leased() {
  const file = path.join(temporaryFolder(), 'disk.img');
  await createDisk(file, BYTES);
  const disks = new Disks();
  return { file, disks, lease: await disks.lease(file, BYTES) };
}

const text = (offset: number, content: string) => [{ offset, bytes: Buffer.from(content) }];
const start = (file: string, length: number) => readFileSync(file).toString('latin1', 0, length);

test('a new lease sees what the old one had sent, and the old one is refused from then on', async () => {
  const { file, disks, lease } = await leased();
  void lease.write(text(0, 'first'));
  const next = await disks.lease(file, BYTES);
  await expect(lease.write(text(0, 'stale'))).rejects.toMatchObject({ code: 'refused' });
  expect(Buffer.from(await next.read(0, 5)).toString()).toBe('first');
  await next.release();
  expect(start(file, 5)).toBe('first');
});

test('calls are carried out in order, without waiting for each', async () => {
  const { lease } = await leased();
  const reads = Array.from({ length: 100 }, (_, i) => {
    void lease.write([{ offset: 0, bytes: Buffer.alloc(i % 2 ? 1 : 1 << 18, i) }]);
    return lease.read(0, 1).then(([byte]) => byte);
  });
  expect(await Promise.all(reads)).toEqual([...reads.keys()]);
  await lease.release();
});

test('zeros take no space, but do replace data', async () => {
  const { file, lease } = await leased();
  const bytes = Buffer.alloc(BYTES);
  bytes[BYTES / 2] = 1;
  await lease.write([...text(0, 'data'), { offset: 0, bytes }]);
  await lease.release();
  expect(readFileSync(file).equals(bytes)).toBe(true);
  expect(statSync(file).blocks * 512).toBeLessThan(BYTES / 16);
});

test('the guest cannot make the file grow', async () => {
  const { file, lease } = await leased();
  await lease.write([...text(BYTES - 2, 'abcd'), ...text(BYTES * 2, 'far')]);
  expect(Buffer.from(await lease.read(BYTES - 2, 4)).toString()).toBe('ab\0\0');
  await lease.release();
  expect(statSync(file).size).toBe(BYTES);
});

test('after a write fails on a full disk, no later one is made and no flush succeeds', async () => {
  const { file, lease } = await leased();
  (await spyOnFiles('write')).mockRejectedValueOnce(DISK_FULL);
  const calls = [lease.write(text(0, 'a')), lease.write(text(1, 'b')), lease.flush()];
  await Promise.all(calls.map((call) => expect(call).rejects.toThrow("This computer's disk is full")));
  await lease.release();
  expect(start(file, 2)).toBe('\0\0');
});

test('a flush syncs the file', async () => {
  const { lease } = await leased();
  const synced = await spyOnFiles('datasync');
  await lease.write(text(0, 'a'));
  await lease.flush();
  expect(synced).toHaveResolvedTimes(1);
  await lease.release();
});

test('a disk that is cut short or missing is reported and left alone', async () => {
  const { file, disks, lease } = await leased();
  await lease.release();
  truncateSync(file, 100);
  await expect(disks.lease(file, BYTES)).rejects.toThrow('has the wrong size');
  await expect(disks.lease(`${file}2`, BYTES)).rejects.toThrow('is missing');
  expect(statSync(file).size).toBe(100);
});
