// Keeps a sandbox from filling the local disk, as it could at no cost to itself with sparse files.
import { lstatSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { megabytes } from '../../sandbox/text';
import type { Step } from '../plan/plan';
import type { BlockReason } from '../state/entries';

export interface DiskSpace {
  freeBytes: number;
  totalBytes: number;
}

const RESERVE_BYTES = 512 * 2 ** 20;
/** On a disk that was nearly full already, ordinary edits go on until they have added this much. */
const GRACE_BYTES = 16 * 2 ** 20;
const BLOCK_BYTES = 4096;

/** Both are 0 where the system does not say, as on some network disks. */
export function diskSpaceAt(folder: string): DiskSpace {
  try {
    const { bavail, blocks, bsize } = statfsSync(folder);
    return { freeBytes: bavail * bsize, totalBytes: blocks * bsize };
  } catch {
    return { freeBytes: 0, totalBytes: 0 };
  }
}

export interface Growth {
  path: string;
  bytes: number;
}

export class DiskRoom {
  private graceBytes = GRACE_BYTES;

  constructor(
    private readonly measure: () => DiskSpace,
    private readonly reserveBytes = RESERVE_BYTES,
  ) {}

  /** Those that must not be written unasked. If there are none, all are counted as written. */
  refuse(growths: readonly Growth[]): Map<string, BlockReason> {
    const growing = growths.filter(({ bytes }) => bytes > 0);
    if (growing.length === 0) return new Map();
    const { freeBytes, totalBytes } = this.measure();
    if (totalBytes === 0) return new Map();

    const reserve = Math.min(this.reserveBytes, totalBytes / 3);
    const reason = `It would leave less than ${megabytes(reserve)} free on this computer's disk`;
    const refused = new Map<string, BlockReason>();
    let room = Math.max(freeBytes - reserve, 0);
    let grace = this.graceBytes;
    for (const { path, bytes } of growing.sort((a, b) => a.bytes - b.bytes)) {
      if (bytes <= room) room -= bytes;
      else if (bytes <= grace) grace -= bytes;
      else refused.set(path, { kind: 'held', reason });
    }
    // With refusals, the rest is planned and offered again.
    if (refused.size === 0) this.graceBytes = room > GRACE_BYTES ? GRACE_BYTES : grace;
    return refused;
  }
}

export function roomFor(size: number): number {
  return Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
}

/** What these steps add to the local folder, but for those that the user has decided on. */
export function growthsOf(steps: readonly Step[], folder: string): Growth[] {
  return steps.flatMap((step) => {
    const { path } = step;
    if (step.to !== 'local' || step.decided || step.op === 'remove') return [];
    if (step.op === 'mkdir') return { path, bytes: BLOCK_BYTES };
    const [after = 0, before = 0] = [step.source, step.target].map((leaf) =>
      leaf?.kind === 'file' ? roomFor(leaf.size) : 0,
    );
    return {
      path,
      bytes: after - (before > BLOCK_BYTES ? Math.min(before, roomTaken(join(folder, path))) : before),
    };
  });
}

/** A sparse file frees less than its size. */
function roomTaken(location: string): number {
  try {
    return lstatSync(location).blocks * 512;
  } catch {
    return 0;
  }
}
