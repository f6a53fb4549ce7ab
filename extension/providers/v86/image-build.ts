// What a checkout's build says about the image that it is making. scripts/build-status.mjs writes it.
import { uptime } from 'node:os';
import * as z from 'zod';
import { hasCode } from '../../sandbox/errors';
import { readStored } from '../../sandbox/stored';

const STATUS = {
  version: 1,
  schema: z.object({
    pid: z.int().positive(),
    startedAt: z.number(),
    /** After this, it counts as stuck. */
    deadline: z.number(),
    step: z.string(),
    /** The folder's image, if it has one, is of older sources. */
    replacesOutdated: z.boolean(),
    log: z.string().optional(),
    failure: z.string().optional(),
  }),
};

export type Build =
  { state: 'running'; progress: string; replacesOutdated: boolean } | { state: 'failed'; reason: string };

/** Undefined unless the last build of this image folder is still running, or did not succeed. */
export async function readBuild(folder: string): Promise<Build | undefined> {
  const read = () => readStored(`${folder}.build.json`, STATUS).catch(() => undefined);
  const status = await read();
  if (!status) return undefined;
  const { pid, startedAt, deadline, step, replacesOutdated, log, failure } = status;
  const failed = (why: string): Build => ({
    state: 'failed',
    reason: log ? `${why}\nIts log is ${log}.` : why,
  });

  if (failure !== undefined) return failed(failure);
  if (!isRunning(pid) || startedAt < Date.now() - uptime() * 1000) {
    // It may have said its last word, and ended, since the file was read.
    if (JSON.stringify(await read()) !== JSON.stringify(status)) return readBuild(folder);
    return failed(`The build was interrupted at "${step}".`);
  }
  if (Date.now() > deadline) return failed(`The build, process ${pid}, is stuck at "${step}".`);
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  return { state: 'running', progress: `(${seconds} s so far): ${step}`, replacesOutdated };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}
