import path from 'node:path';
import * as z from 'zod';
import { readStored, writeStored } from '../../sandbox/stored';

/** `isolated` stays true once a sandbox has run so. A template keeps its sandbox's record. */
export const RECORD = { version: 1, schema: z.object({ identity: z.string(), isolated: z.boolean() }) };

export type LocalRecord = z.infer<typeof RECORD.schema>;

export function recordFile(folder: string): string {
  return path.join(folder, 'local.json');
}

export function readRecord(folder: string): Promise<LocalRecord | undefined> {
  return readStored(recordFile(folder), RECORD);
}

export function writeRecord(folder: string, record: LocalRecord): Promise<void> {
  return writeStored(recordFile(folder), RECORD, record);
}
