import { mkdir, readdir } from 'node:fs/promises';
import { createDiskFiles } from '../files/disk-files';
import { SandpiperError } from '../sandbox/errors';
import { exportFiles } from '../sync/export';
import type { ManagedSandbox } from './managed-sandbox';
import type { Task } from './task';

/** Only into a new or empty folder, so that nothing of the user's can be overwritten. */
export async function exportTo(
  sandbox: ManagedSandbox,
  destination: string,
  paths: string[] | undefined,
  task: Task,
) {
  const link = await sandbox.connection.use(task);
  const refusal = (cause?: unknown) =>
    new SandpiperError('refused', `${destination} cannot be made, or is not empty. Name a new folder.`, {
      cause,
    });
  await mkdir(destination, { recursive: true }).catch((cause) => Promise.reject(refusal(cause)));
  if ((await readdir(destination)).length > 0) throw refusal();
  sandbox.touch();
  task.progress('Copying files');
  return exportFiles(link.files, createDiskFiles(destination), paths, task.signal);
}
