// A service must write its claim before it can destroy the sandbox that has filled the disk.
import { randomBytes } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { runFolder } from '../../client/rendezvous';
import { isDiskFull } from '../../sandbox/errors';
import { emptyDeadClaim } from './claim';

/** Several blocks of any file system. */
const RESERVE_BYTES = 256 * 1024;

const reserveFile = (home: string) => path.join(runFolder(home), 'reserve');

/** Sets room aside for the next service's start, or as much of it as there is. */
export async function keepReserve(home: string): Promise<void> {
  // Zeros would take no room on a disk that compresses.
  await writeFile(reserveFile(home), randomBytes(RESERVE_BYTES), { mode: 0o600 }).catch(() => undefined);
}

/** If the disk is full, makes room and tries again. What is missed least goes first, and any may be empty. */
export async function withReserve<T>(home: string, write: () => Promise<T>): Promise<T> {
  const waysToMakeRoom = [
    () => rm(reserveFile(home), { force: true }),
    () => emptyDeadClaim(home),
    () => rm(path.join(home, 'service.log'), { force: true }),
  ];
  for (const makeRoom of waysToMakeRoom) {
    try {
      return await write();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      await makeRoom();
    }
  }
  return write();
}
