import { i64, u8 } from '../../agent/fields';

/** The greeting's `newDisk` and `diskBytes`: the disk is blank, and is to be formatted at this size. */
export function formatRequest(diskBytes: number): Uint8Array {
  return Buffer.concat([u8(true), i64(diskBytes)]);
}
