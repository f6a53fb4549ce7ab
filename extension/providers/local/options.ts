import { totalmem } from 'node:os';
import * as z from 'zod';
import { GROUP_NAMES } from './seccomp/policy';

const CALL_GROUPS = [...GROUP_NAMES, 'all'];

/** Zero suits the limit to the computer. */
const limit = (least: number) =>
  z
    .int()
    .max(2 ** 22)
    .refine((value) => value === 0 || value >= least, `use ${least} or more, or 0 to suit this computer`)
    .default(0);

export const Options = z.strictObject({
  isolate: z.boolean().default(true),
  memoryMB: limit(128),
  processes: limit(64),
  tmpMB: limit(1),
  allowCalls: z
    .string()
    .refine(
      (list) => splitList(list).every((name) => CALL_GROUPS.includes(name)),
      `name any of ${CALL_GROUPS.join(', ')}`,
    )
    .default(''),
  hostPorts: z.coerce
    .string()
    .refine(
      (list) => splitList(list).every((port) => /^[1-9]\d*$/.test(port) && Number(port) <= 0xffff),
      'give port numbers, such as 5432,6379',
    )
    .default(''),
});

export type LocalOptions = z.infer<typeof Options>;

export function splitList(list: string): string[] {
  return list.split(/[\s,]+/).filter(Boolean);
}

export interface Limits {
  memoryBytes: number;
  /** Threads count, as they do for the kernel. */
  processes: number;
  /** For each of the folders that are kept in memory. */
  tmpBytes: number;
}

const MB = 2 ** 20;

export function limitsOf({ memoryMB, processes, tmpMB }: LocalOptions): Limits {
  const computerMB = Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / MB);
  const memory = memoryMB || Math.floor(computerMB * 0.75);
  return {
    memoryBytes: memory * MB,
    // The kernel lets a user have about four for each megabyte.
    processes: processes || Math.min(Math.max(Math.floor(computerMB / 2), 4096), 16_384),
    tmpBytes: (tmpMB || Math.floor((memory * 2) / 3)) * MB,
  };
}
