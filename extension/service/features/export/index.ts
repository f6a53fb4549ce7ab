import { mkdir, readdir } from 'node:fs/promises';
import { createDiskFiles } from '../../../files/disk-files';
import { SandpiperError } from '../../../sandbox/errors';
import { exportFiles } from '../../../sync/export';
import { slowCall, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Task } from '../../contract/task';

export function exportFeature(service: Pick<ServiceContext, 'sandbox'>) {
  return {
    calls: {
      /** Copies workspace paths (all by default), ignored ones too, into a new local folder. */
      exportFiles: slowCall([text, text, texts.optional()], ([name, destination, paths], task) =>
        exportTo(service.sandbox(name), destination, paths, task),
      ),
    },
  } satisfies Feature;
}

/** Only into a new or empty folder, so that nothing of the user's can be overwritten. */
async function exportTo(
  sandbox: Pick<SandboxContext, 'use' | 'touch'>,
  destination: string,
  paths: string[] | undefined,
  task: Task,
) {
  const session = await sandbox.use(task);
  const refusal = (cause?: unknown) =>
    new SandpiperError('refused', `${destination} cannot be made, or is not empty. Name a new folder.`, {
      cause,
    });
  await mkdir(destination, { recursive: true }).catch((cause) => Promise.reject(refusal(cause)));
  if ((await readdir(destination)).length > 0) throw refusal();
  sandbox.touch();
  task.progress('Copying files');
  return exportFiles(session.files, createDiskFiles(destination), paths, task.signal);
}
