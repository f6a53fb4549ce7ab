import { mkdir, readdir } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { HOME_PREFIX, isInHome, isSavable } from '../../../client/losses';
import type { ExportResult, Loss } from '../../../client/model';
import { createDiskFiles } from '../../../files/disk-files';
import { allowHostOf } from '../../../sandbox/electron';
import { SandpiperError } from '../../../sandbox/errors';
import { exportFiles, type Exported } from '../../../sync/export';
import { diskSpaceAt } from '../../../sync/policy/disk-room';
import { slowCall, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { LossSchema } from '../../contract/part';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import type { LossesFeature } from '../losses';
import { freeName, writeReadme } from './readme';

export function exportFeature(
  service: Pick<ServiceContext, 'sandbox'>,
  losses: Pick<LossesFeature, 'homeFiles'>,
) {
  /** Only into a new or empty folder, so that nothing of the user's can be overwritten. */
  async function exportTo(
    name: string,
    destination: string,
    task: Task,
    copy: (session: SandboxSession) => Promise<Exported[]>,
  ): Promise<ExportResult> {
    const sandbox = service.sandbox(name);
    const session = await sandbox.use(task);
    const refusal = (cause?: unknown) =>
      new SandpiperError('refused', `${destination} cannot be made, or is not empty. Name a new folder.`, {
        cause,
      });
    allowHostOf(destination);
    await mkdir(destination, { recursive: true }).catch((cause) => Promise.reject(refusal(cause)));
    if ((await readdir(destination)).length > 0) throw refusal();
    sandbox.touch();
    task.progress('Copying files');
    const parts = await copy(session);
    return {
      files: parts.reduce((sum, { files }) => sum + files, 0),
      skipped: parts.flatMap(({ skipped }) => skipped),
      failed: parts.flatMap(({ failed }) => failed),
      readme: await writeReadme(destination, {
        repositories: parts.flatMap(({ repositories }) => repositories),
        linksAsText: parts.flatMap(({ linksAsText }) => linksAsText),
      }),
    };
  }

  async function save(session: SandboxSession, destination: string, listed: Loss[], { signal }: Task) {
    const options = { signal, lastChance: true, diskSpace: () => diskSpaceAt(destination) };
    const inWorkspace = listed
      .filter((loss) => isSavable(loss) && !isInHome(loss))
      .flatMap(({ items }) => items);
    const inHome = listed
      .filter(isInHome)
      .flatMap(({ items }) => items.map((item) => item.slice(HOME_PREFIX.length)));
    const parts: Exported[] = [];
    if (inWorkspace.length > 0)
      parts.push(await exportFiles(session.files, createDiskFiles(destination), inWorkspace, options));
    if (inHome.length === 0) return parts;

    const below = freeName(destination, 'sandbox-home');
    await mkdir(path.join(destination, below));
    const home = await losses.homeFiles(session);
    try {
      const saved = await exportFiles(home, createDiskFiles(path.join(destination, below)), inHome, options);
      return [...parts, ofHome(saved, below)];
    } finally {
      home.close?.();
    }
  }

  return {
    calls: {
      /** Copies workspace paths (all by default), ignored ones too, into a new local folder. */
      exportFiles: slowCall([text, text, texts.optional()], ([name, destination, paths], task) =>
        exportTo(name, destination, task, async ({ files }) => [
          await exportFiles(files, createDiskFiles(destination), paths, {
            signal: task.signal,
            diskSpace: () => diskSpaceAt(destination),
          }),
        ]),
      ),
      /** Copies every file that these losses list into a new local folder. Only what has `failed` would still be lost. */
      saveLosses: slowCall([text, text, z.array(LossSchema)], ([name, destination, listed], task) =>
        exportTo(name, destination, task, (session) => save(session, destination, listed, task)),
      ),
    },
  } satisfies Feature;
}

/** What stayed behind is named as in the sandbox, and what was saved as in the new folder. */
function ofHome({ files, skipped, failed, repositories, linksAsText }: Exported, below: string): Exported {
  const inHome = (left: Exported['skipped']) => left.map((one) => ({ ...one, path: HOME_PREFIX + one.path }));
  const saved = (paths: string[]) => paths.map((one) => `${below}/${one}`);
  return {
    files,
    skipped: inHome(skipped),
    failed: inHome(failed),
    repositories: saved(repositories),
    linksAsText: saved(linksAsText),
  };
}
