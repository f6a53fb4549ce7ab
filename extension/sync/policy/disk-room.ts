// Keeps a sandbox from filling the local disk, as it could at no cost to itself with sparse files.
import { statfsSync } from 'node:fs';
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

export class DiskRoom {
  private graceBytes = GRACE_BYTES;

  constructor(private readonly measure: () => DiskSpace) {}

  /** Those of these steps that must not be taken unasked. The others are counted as taken. */
  refuse(steps: readonly Step[]): Map<string, BlockReason> {
    const growing = steps
      .map((step) => ({ path: step.path, bytes: step.to === 'local' && !step.decided ? growthOf(step) : 0 }))
      .filter(({ bytes }) => bytes > 0);
    if (growing.length === 0) return new Map();
    const { freeBytes, totalBytes } = this.measure();
    if (totalBytes === 0) return new Map();

    const reserve = Math.min(RESERVE_BYTES, totalBytes / 3);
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

function growthOf(step: Step): number {
  if (step.op !== 'copy') return step.op === 'mkdir' ? BLOCK_BYTES : 0;
  const [after = 0, before = 0] = [step.source, step.target].map((leaf) =>
    leaf?.kind === 'file' ? Math.ceil(leaf.size / BLOCK_BYTES) * BLOCK_BYTES : 0,
  );
  return after - before;
}
